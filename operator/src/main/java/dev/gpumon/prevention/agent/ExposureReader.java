package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Text;
import dev.gpumon.node.proc.HostDaemon;
import dev.gpumon.node.proc.ProcFs;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Says how open a node is, from the settings of the engine that runs and of NVIDIA's toolkit. For
 * one thread.
 */
public final class ExposureReader {
  private static final Duration KEPT = Duration.ofMinutes(1);

  /**
   * A process's start is known only to the second, and from a clock that has been adjusted since.
   */
  private static final Duration SLACK = Duration.ofSeconds(5);

  private static final Pattern NVIDIAS = Pattern.compile("nvidia-container-(runtime|toolkit).*");
  private static final Pattern PLAIN =
      Pattern.compile("runc|crun|youki|runsc|sysbox-runc|kata-runtime|containerd-shim-.+");
  private static final String TOOLKIT = "nvidia-container-runtime/config.toml";
  private static final Comparator<VisibleDevicesExposure> MOST_OPEN =
      Comparator.comparing(VisibleDevicesExposure::grantsTo);

  private final NodeFiles files;
  private final ProcFs proc;
  private final boolean privileged;
  private @Nullable VisibleDevicesExposure last;
  private Instant readAt = Instant.EPOCH;

  public ExposureReader(Path root, ProcFs proc, boolean privileged) {
    this.files = new NodeFiles(root);
    this.proc = proc;
    this.privileged = privileged;
  }

  public VisibleDevicesExposure at(Instant now) {
    if (last == null || Duration.between(readAt, now).abs().compareTo(KEPT) >= 0) {
      VisibleDevicesExposure read = read();
      last =
          new VisibleDevicesExposure(
              read.grantsTo(),
              read.file() == null ? null : Text.printable(read.file(), 300),
              Text.printable(read.message(), 700));
      readAt = now;
    }
    return last;
  }

  private VisibleDevicesExposure read() {
    if (!privileged) {
      return VisibleDevicesExposure.unknown(
          null, "The agent is unprivileged, and cannot read the node's files.");
    }
    return proc.daemons(Set.of("containerd", "crio", "cri-dockerd")).stream()
        .flatMap(daemon -> judge(daemon).stream())
        .min(MOST_OPEN)
        .orElse(VisibleDevicesExposure.unknown(null, "No containerd or CRI-O serves the kubelet."));
  }

  private Optional<VisibleDevicesExposure> judge(HostDaemon daemon) {
    // k3s has cri-dockerd built in. Docker's containerd may look like any other.
    if (daemon.name().equals("cri-dockerd")
        || !files.matching("/run/k3s/cri-dockerd/*").isEmpty()) {
      return Optional.of(
          VisibleDevicesExposure.unknown(
              null, "Docker serves the kubelet, and gpumon does not read its settings."));
    }
    if (daemon.option("--runtimes").isPresent()) {
      return Optional.of(
          VisibleDevicesExposure.unknown(
              null, "CRI-O has runtimes on its command line, which gpumon does not read."));
    }
    try {
      return (daemon.name().equals("crio")
              ? Optional.of(CriO.read(daemon, files))
              : Containerd.read(daemon, files))
          .map(engine -> judge(daemon, engine));
    } catch (NodeFiles.Unreadable e) {
      return Optional.of(VisibleDevicesExposure.unknown(e.file, String.valueOf(e.getMessage())));
    } catch (IllegalArgumentException e) {
      return Optional.of(
          VisibleDevicesExposure.unknown(
              null, daemon.name() + "'s settings name a path that cannot be one."));
    }
  }

  private VisibleDevicesExposure judge(HostDaemon daemon, EngineSettings engine) {
    List<VisibleDevicesExposure> found = new ArrayList<>();
    engine.helpers().forEach(helper -> judge(helper).ifPresent(found::add));
    if (found.isEmpty()) {
      engine.settings().stream()
          .filter(each -> NVIDIAS.matcher(each.tree().toString()).find())
          .forEach(
              each ->
                  found.add(
                      VisibleDevicesExposure.unknown(
                          each.file(),
                          each.file()
                              + " names NVIDIA's runtime in a way that gpumon does not know.")));
    }
    engine.watched().stream()
        .filter(file -> files.changed(file).isAfter(daemon.started().plus(SLACK)))
        .forEach(
            file ->
                found.add(
                    VisibleDevicesExposure.unknown(
                        file,
                        file
                            + " has changed since "
                            + daemon.name()
                            + " started, so it may not be in force.")));
    return found.stream()
        .min(MOST_OPEN)
        .orElse(
            new VisibleDevicesExposure(
                VisibleDevicesExposure.Level.Never,
                engine.settings().get(0).file(),
                daemon.name() + " has no runtime or hook of NVIDIA's."));
  }

  /** A runtime is known by its binary: its name can be anything. */
  private Optional<VisibleDevicesExposure> judge(EngineSettings.Helper helper) {
    String binary = files.real(helper.binary());
    List<String> names = List.of(NodeFiles.nameOf(helper.binary()), NodeFiles.nameOf(binary));
    if (names.stream().noneMatch(name -> NVIDIAS.matcher(name).matches())) {
      return helper.hook() || PLAIN.matcher(names.get(0)).matches()
          ? Optional.empty()
          : Optional.of(
              VisibleDevicesExposure.unknown(
                  helper.file(), "gpumon does not know the runtime " + helper.binary() + "."));
    }
    NodeFiles.Settings toolkit = toolkit(binary);
    String mounts =
        toolkit.tree().path("accept-nvidia-visible-devices-as-volume-mounts").asBoolean()
            ? " A mount under /var/run/nvidia-container-devices grants a GPU too."
            : "";
    JsonNode accepts =
        toolkit.tree().path("accept-nvidia-visible-devices-envvar-when-unprivileged");
    if (accepts.isBoolean() && !accepts.asBoolean()) {
      return Optional.of(
          new VisibleDevicesExposure(
              VisibleDevicesExposure.Level.Privileged,
              toolkit.file(),
              "NVIDIA's toolkit takes the variable only from a container with CAP_SYS_ADMIN."
                  + mounts));
    }
    return Optional.of(
        new VisibleDevicesExposure(
            helper.handler() == null
                ? VisibleDevicesExposure.Level.AnyPod
                : VisibleDevicesExposure.Level.RuntimeClass,
            helper.file(),
            (helper.handler() == null
                    ? "Every pod"
                    : "A pod whose RuntimeClass has the handler " + helper.handler())
                + " starts through NVIDIA's toolkit, and "
                + toolkit.file()
                + " does not refuse the variable."
                + mounts));
  }

  /**
   * The GPU Operator's copy of the toolkit reads only its own file. Talos has it under /usr/local.
   */
  private NodeFiles.Settings toolkit(String binary) {
    String folder = NodeFiles.folderOf(binary);
    String own = folder + "/.config/" + TOOLKIT;
    List<String> places =
        NodeFiles.nameOf(folder).equals("toolkit")
            ? List.of(own)
            : List.of("/etc/" + TOOLKIT, "/usr/local/etc/" + TOOLKIT);
    return places.stream()
        .flatMap(place -> files.toml(place).stream())
        .findFirst()
        .orElse(new NodeFiles.Settings(places.get(0), MissingNode.getInstance()));
  }
}
