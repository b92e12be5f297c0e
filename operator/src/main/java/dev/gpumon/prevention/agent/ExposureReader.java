package dev.gpumon.prevention.agent;

import static dev.gpumon.api.nodereport.VisibleDevicesExposure.unknown;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.nodereport.VisibleDevicesExposure.Level;
import dev.gpumon.base.Text;
import dev.gpumon.node.proc.HostDaemon;
import dev.gpumon.node.proc.ProcFs;
import dev.gpumon.prevention.agent.EngineSettings.Program;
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
 * Finds out which pods on this node can get a GPU just by setting NVIDIA_VISIBLE_DEVICES. It reads
 * the configuration of the running container engine and of NVIDIA's container toolkit. The agent
 * puts the answer into the node's report. If anything is in doubt, the answer is "unknown", never
 * "no pod". Not thread-safe.
 */
public final class ExposureReader {
  private static final Duration REREAD_INTERVAL = Duration.ofMinutes(1);

  /** A process's start time is exact only to the second, and the clock may have been adjusted. */
  private static final Duration START_TIME_TOLERANCE = Duration.ofSeconds(5);

  private static final Pattern NVIDIA_PROGRAM =
      Pattern.compile("nvidia-container-(runtime|toolkit).*");

  /** The runtimes that are known to ignore the variable. */
  private static final Pattern PLAIN_RUNTIME =
      Pattern.compile("runc|crun|youki|runsc|sysbox-runc|kata-runtime|containerd-shim-.+");

  private static final String TOOLKIT_CONFIG = "nvidia-container-runtime/config.toml";
  private static final Comparator<VisibleDevicesExposure> MOST_EXPOSED_FIRST =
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

  /** Returns the node's exposure. It reads the node's files at most once a minute. */
  public VisibleDevicesExposure at(Instant now) {
    if (last == null || Duration.between(readAt, now).abs().compareTo(REREAD_INTERVAL) >= 0) {
      last = printable(read());
      readAt = now;
    }
    return last;
  }

  private static VisibleDevicesExposure printable(VisibleDevicesExposure exposure) {
    return new VisibleDevicesExposure(
        exposure.grantsTo(),
        exposure.file() == null ? null : Text.printable(exposure.file(), 300),
        Text.printable(exposure.message(), 700));
  }

  private VisibleDevicesExposure read() {
    if (!privileged) {
      return unknown(null, "The agent is unprivileged, and cannot read the node's files.");
    }
    return proc.daemons(Set.of("containerd", "crio", "cri-dockerd")).stream()
        .flatMap(daemon -> ofDaemon(daemon).stream())
        .min(MOST_EXPOSED_FIRST)
        .orElse(unknown(null, "No containerd or CRI-O serves the kubelet."));
  }

  /** Returns empty for a daemon that serves no kubelet. */
  private Optional<VisibleDevicesExposure> ofDaemon(HostDaemon daemon) {
    if (dockerServesKubelet(daemon)) {
      return Optional.of(
          unknown(null, "Docker serves the kubelet, and gpumon does not read its settings."));
    }
    if (daemon.option("--runtimes").isPresent()) {
      return Optional.of(
          unknown(null, "CRI-O has runtimes on its command line, which gpumon does not read."));
    }
    try {
      Optional<EngineSettings> settings =
          daemon.name().equals("crio")
              ? Optional.of(CriO.read(daemon, files))
              : Containerd.read(daemon, files);
      return settings.map(engine -> ofEngine(daemon, engine));
    } catch (NodeFiles.Unreadable e) {
      return Optional.of(unknown(e.path, String.valueOf(e.getMessage())));
    } catch (IllegalArgumentException e) {
      return Optional.of(
          unknown(null, daemon.name() + "'s settings name a path that cannot be one."));
    }
  }

  /**
   * k3s has cri-dockerd built in, so no process has that name, and Docker's containerd may look
   * like any other. Only the folder of its socket shows it.
   */
  private boolean dockerServesKubelet(HostDaemon daemon) {
    return daemon.name().equals("cri-dockerd")
        || !files.matching("/run/k3s/cri-dockerd/*").isEmpty();
  }

  private VisibleDevicesExposure ofEngine(HostDaemon daemon, EngineSettings engine) {
    List<VisibleDevicesExposure> found = new ArrayList<>();
    engine.programs().forEach(program -> ofProgram(program).ifPresent(found::add));
    if (found.isEmpty()) {
      for (ConfigFile file : engine.files()) {
        if (NVIDIA_PROGRAM.matcher(file.tree().toString()).find()) {
          String path = file.path();
          found.add(
              unknown(path, path + " names NVIDIA's runtime in a way that gpumon does not know."));
        }
      }
    }
    for (String path : engine.readAtStart()) {
      if (files.lastModified(path).isAfter(daemon.started().plus(START_TIME_TOLERANCE))) {
        String since = " has changed since " + daemon.name() + " started";
        found.add(unknown(path, path + since + ", so it may not be in force."));
      }
    }
    return found.stream()
        .min(MOST_EXPOSED_FIRST)
        .orElse(
            new VisibleDevicesExposure(
                Level.Never,
                engine.files().get(0).path(),
                daemon.name() + " has no runtime or hook of NVIDIA's."));
  }

  /**
   * Returns empty for a program that gives no pod a GPU. A runtime is recognized by its binary,
   * because its name in the configuration can be anything.
   */
  private Optional<VisibleDevicesExposure> ofProgram(Program program) {
    String realBinary = files.followLinks(program.binary());
    String name = NodeFiles.nameOf(program.binary());
    if (NVIDIA_PROGRAM.matcher(name).matches()
        || NVIDIA_PROGRAM.matcher(NodeFiles.nameOf(realBinary)).matches()) {
      return Optional.of(ofToolkit(program, toolkitConfig(realBinary)));
    }
    if (program.hook() || PLAIN_RUNTIME.matcher(name).matches()) {
      return Optional.empty();
    }
    return Optional.of(
        unknown(program.file(), "gpumon does not know the runtime " + program.binary() + "."));
  }

  private static VisibleDevicesExposure ofToolkit(Program program, ConfigFile toolkit) {
    String aboutMounts =
        toolkit.get("accept-nvidia-visible-devices-as-volume-mounts").tree().asBoolean()
            ? " A mount under /var/run/nvidia-container-devices grants a GPU too."
            : "";
    JsonNode accepts = toolkit.get("accept-nvidia-visible-devices-envvar-when-unprivileged").tree();
    if (accepts.isBoolean() && !accepts.asBoolean()) {
      return new VisibleDevicesExposure(
          Level.Privileged,
          toolkit.path(),
          "NVIDIA's toolkit takes the variable only from a container with CAP_SYS_ADMIN."
              + aboutMounts);
    }
    String how =
        " starts through NVIDIA's toolkit, and "
            + toolkit.path()
            + " does not refuse the variable."
            + aboutMounts;
    if (program.handler() == null) {
      return new VisibleDevicesExposure(Level.AnyPod, program.file(), "Every pod" + how);
    }
    return new VisibleDevicesExposure(
        Level.RuntimeClass,
        program.file(),
        "A pod whose RuntimeClass has the handler " + program.handler() + how);
  }

  /**
   * The GPU Operator's copy of the toolkit reads only the file beside its binary. Any other copy
   * reads the one in /etc, which Talos has under /usr/local. A missing file counts as empty.
   */
  private ConfigFile toolkitConfig(String binary) {
    String folder = NodeFiles.folderOf(binary);
    List<String> paths =
        NodeFiles.nameOf(folder).equals("toolkit")
            ? List.of(folder + "/.config/" + TOOLKIT_CONFIG)
            : List.of("/etc/" + TOOLKIT_CONFIG, "/usr/local/etc/" + TOOLKIT_CONFIG);
    return paths.stream()
        .flatMap(path -> files.toml(path).stream())
        .findFirst()
        .orElse(new ConfigFile(paths.get(0), MissingNode.getInstance()));
  }
}
