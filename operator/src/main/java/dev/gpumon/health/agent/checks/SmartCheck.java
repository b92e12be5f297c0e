package dev.gpumon.health.agent.checks;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.base.Commands;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Asks smartctl about each disk. */
public final class SmartCheck {
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final List<String> PLACES =
      List.of("usr/sbin/smartctl", "usr/bin/smartctl", "sbin/smartctl", "usr/local/sbin/smartctl");

  private SmartCheck() {}

  public static NodeCheck check(Path root, @Nullable Path program) {
    return new NodeCheck(
        HealthSpec.Check.Smart,
        input ->
            command(root, program)
                .map(SmartCheck::disks)
                .orElse(List.of(CheckOutcome.unknown("", "smartctl is not installed on the node"))),
        Duration.ofMinutes(10),
        Duration.ofMinutes(5),
        CheckOutcome.unknown("", "timed out"));
  }

  /** The node's own smartctl needs the node's libraries. */
  private static Optional<List<String>> command(Path root, @Nullable Path program) {
    return program != null
        ? Optional.of(List.of(program.toString()))
        : PLACES.stream()
            .filter(place -> Files.isExecutable(root.resolve(place)))
            .findFirst()
            .map(
                place ->
                    root.getParent() == null
                        ? List.of("/" + place)
                        : List.of("chroot", root.toString(), "/" + place));
  }

  private static List<CheckOutcome> disks(List<String> smartctl) {
    List<CheckOutcome> outcomes = new ArrayList<>();
    for (JsonNode disk : run(smartctl, List.of("--scan")).path("devices")) {
      String name = disk.path("name").asText();
      String type = disk.path("type").asText();
      // A scan calls SATA disks scsi too; a RAID member needs its type. A sleeping disk is left
      // asleep.
      List<String> arguments =
          List.of(
              "--info",
              "--health",
              "--attributes",
              "--nocheck=standby",
              "--device=" + (type.equals("scsi") ? "auto" : type),
              "--",
              name);
      String target = Text.printable(type.contains(",") ? name + " " + type : name, 100);
      try {
        outcomes.add(judge(target, run(smartctl, arguments)));
      } catch (UncheckedIOException e) {
        outcomes.add(CheckOutcome.unknown(target, Text.cause(e)));
      }
    }
    return outcomes.isEmpty()
        ? List.of(CheckOutcome.unknown("", "smartctl finds no disk"))
        : outcomes;
  }

  public static CheckOutcome judge(String target, JsonNode report) {
    JsonNode passed = report.at("/smart_status/passed");
    JsonNode nvme = report.path("nvme_smart_health_information_log");
    // A RAID volume says that it is at zero degrees.
    double celsius = report.at("/temperature/current").asDouble();
    CheckOutcome outcome;
    if (passed.isBoolean() && !passed.asBoolean()) {
      outcome = CheckOutcome.fail(target, "the disk says that it is failing");
    } else if (nvme.path("critical_warning").asLong() > 0
        || nvme.path("media_errors").asLong() > 0) {
      outcome = CheckOutcome.fail(target, "the disk has media errors or a critical warning");
    } else {
      outcome =
          passed.isBoolean()
              ? CheckOutcome.pass(target, "the disk says that it is healthy")
              : CheckOutcome.unknown(
                  target,
                  Text.printable(
                      report
                          .at("/smartctl/messages/0/string")
                          .asText("the disk gives no SMART status"),
                      200));
    }
    return outcome.with(celsius > 0 ? celsius : Double.NaN);
  }

  /** Its exit status is a mask, and most values of it come with a good answer. */
  private static JsonNode run(List<String> smartctl, List<String> arguments) {
    try {
      return Documents.JSON.readTree(
          Commands.run(
                  Stream.of(smartctl, List.of("--json"), arguments).flatMap(List::stream).toList(),
                  PATIENCE)
              .output());
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(
          new IOException("smartctl gave no JSON; it must be version 7 or newer"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
