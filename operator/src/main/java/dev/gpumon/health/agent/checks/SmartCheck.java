package dev.gpumon.health.agent.checks;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.base.Commands;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs smartctl for each of the node's disks, and fails a disk that reports an error. */
final class SmartCheck implements NodeCheck {
  private static final Duration COMMAND_TIMEOUT = Duration.ofSeconds(20);
  private static final List<String> SMARTCTL_PATHS =
      List.of("usr/sbin/smartctl", "usr/bin/smartctl", "sbin/smartctl", "usr/local/sbin/smartctl");

  /** The output of {@code smartctl --json --scan}. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  record Scan(List<Disk> devices) {
    Scan {
      devices = requireNonNullElse(devices, List.of());
    }
  }

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Disk(String name, String type) {
    Disk {
      name = requireNonNullElse(name, "");
      type = requireNonNullElse(type, "");
    }

    /** The members of a RAID share one name, and differ in their type, such as megaraid,1. */
    String target() {
      return Text.printable(type.contains(",") ? name + " " + type : name, 100);
    }

    List<String> arguments() {
      // A scan calls SATA disks scsi too, so smartctl must detect that type itself. A RAID member
      // needs its type. With --nocheck=standby, a sleeping disk is not woken.
      String device = "--device=" + (type.equals("scsi") ? "auto" : type);
      return List.of("--info", "--health", "--attributes", "--nocheck=standby", device, "--", name);
    }
  }

  private final Path root;
  private final @Nullable Path program;

  /** With a null {@code program}, the check uses the node's own smartctl. */
  SmartCheck(Path root, @Nullable Path program) {
    this.root = root;
    this.program = program;
  }

  @Override
  public Check name() {
    return Check.Smart;
  }

  @Override
  public boolean needsPrivileges() {
    return true;
  }

  @Override
  public Optional<Background> background() {
    return Optional.of(
        new Background(
            Duration.ofMinutes(10), Duration.ofMinutes(5), CheckOutcome.unknown("timed out")));
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    return command()
        .map(SmartCheck::checkDisks)
        .orElse(List.of(CheckOutcome.unknown("smartctl is not installed on the node")));
  }

  private Optional<List<String>> command() {
    if (program != null) {
      return Optional.of(List.of(program.toString()));
    }
    boolean inContainer = root.getParent() != null;
    // The node's own smartctl needs the node's libraries, so a container runs it through chroot.
    return SMARTCTL_PATHS.stream()
        .filter(path -> Files.isExecutable(root.resolve(path)))
        .findFirst()
        .map(path -> "/" + path)
        .map(path -> inContainer ? List.of("chroot", root.toString(), path) : List.of(path));
  }

  private static List<CheckOutcome> checkDisks(List<String> smartctl) {
    List<Disk> disks = execute(smartctl, List.of("--scan"), Scan.class).devices();
    if (disks.isEmpty()) {
      return List.of(CheckOutcome.unknown("smartctl finds no disk"));
    }
    return disks.stream().map(disk -> checkDisk(smartctl, disk)).toList();
  }

  private static CheckOutcome checkDisk(List<String> smartctl, Disk disk) {
    try {
      return execute(smartctl, disk.arguments(), SmartReport.class).outcome(disk.target());
    } catch (UncheckedIOException e) {
      return CheckOutcome.unknown(disk.target(), Text.cause(e));
    }
  }

  /** The exit status is ignored: it is a bit mask, and most of its values come with good output. */
  private static <T> T execute(List<String> smartctl, List<String> arguments, Class<T> type) {
    List<String> command =
        Stream.of(smartctl, List.of("--json"), arguments).flatMap(List::stream).toList();
    try {
      String output = Commands.run(command, COMMAND_TIMEOUT).output();
      return Documents.JSON.readValue(output.isBlank() ? "{}" : output, type);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(
          new IOException("smartctl gave no JSON; it must be version 7 or newer"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
