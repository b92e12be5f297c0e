package dev.gpumon.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.agent.amd.AmdSource;
import dev.gpumon.agent.gpu.GuardedSource;
import dev.gpumon.agent.gpu.Sysfs;
import dev.gpumon.agent.health.Health;
import dev.gpumon.agent.nvml.NvmlSource;
import dev.gpumon.agent.openness.OpennessReader;
import dev.gpumon.agent.proc.HostUsers;
import dev.gpumon.agent.proc.ProcFs;
import dev.gpumon.agent.proc.ProcessTable;
import dev.gpumon.support.Text;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where the agent and a scan find the node's driver and processes. */
final class HostOptions {
  @Option(
      names = "--nvml-library",
      paramLabel = "FILE",
      description = "NVIDIA's library (default: found under the usual driver roots).")
  @Nullable Path library;

  @Option(
      names = "--host-root",
      paramLabel = "DIR",
      description = "Where the node's root is mounted (default: /).")
  Path hostRoot = Path.of("/");

  @Option(
      names = "--proc-root",
      paramLabel = "DIR",
      description = "The node's /proc (default: proc under the host root).")
  @Nullable Path procRoot;

  @Option(
      names = "--driver-root",
      paramLabel = "DIR",
      description = "A folder of the node under which to look for NVIDIA's library first.")
  List<String> driverRoots = new ArrayList<>();

  ProcessTable processes() {
    return new ProcessTable(proc(), new HostUsers(root().resolve("etc/passwd")));
  }

  List<GuardedSource> drivers(Duration patience) {
    return List.of(
        new GuardedSource(
            library != null
                ? NvmlSource.of(library, root())
                : NvmlSource.searching(root(), driverRoots),
            patience),
        new GuardedSource(
            new AmdSource(root().resolve("sys"), nodeName(), !proc().isNested()), patience));
  }

  String nodeName() {
    String given = requireNonNullElse(System.getenv("NODE_NAME"), "");
    return Text.printable(
        given.isEmpty() ? Sysfs.text(Path.of("/proc/sys/kernel/hostname")) : given);
  }

  Health health(@Nullable Path smartctl, boolean privileged) {
    return Health.of(root(), procFolder(), smartctl, privileged);
  }

  OpennessReader openness(boolean privileged) {
    return new OpennessReader(root(), proc(), privileged);
  }

  private ProcFs proc() {
    return new ProcFs(procFolder());
  }

  private Path procFolder() {
    return procRoot != null ? Arguments.directory("--proc-root", procRoot) : root().resolve("proc");
  }

  Path root() {
    return Arguments.directory("--host-root", hostRoot);
  }
}
