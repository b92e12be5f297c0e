package dev.gpumon.app.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.health.agent.Health;
import dev.gpumon.node.amd.AmdSource;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.node.nvml.NvmlSource;
import dev.gpumon.node.proc.HostUsers;
import dev.gpumon.node.proc.ProcFs;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.prevention.agent.ExposureReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The options that say where the node's driver and processes are. {@code gpumon agent} and {@code
 * gpumon scan} share them, and get their readers of the node from here.
 */
public final class HostOptions {
  @Option(
      names = "--nvml-library",
      paramLabel = "FILE",
      description = "NVIDIA's library (default: found under the usual driver roots).")
  public @Nullable Path library;

  @Option(
      names = "--host-root",
      paramLabel = "DIR",
      description = "Where the node's root is mounted (default: /).")
  Path hostRoot = Path.of("/");

  @Option(
      names = "--proc-root",
      paramLabel = "DIR",
      description = "The node's /proc (default: proc under the host root).")
  public @Nullable Path procRoot;

  @Option(
      names = "--driver-root",
      paramLabel = "DIR",
      description = "A folder of the node under which to look for NVIDIA's library first.")
  List<String> driverRoots = new ArrayList<>();

  public ProcessTable processes() {
    return new ProcessTable(proc(), new HostUsers(root().resolve("etc/passwd")));
  }

  public NvmlSource nvidia() {
    return library != null
        ? NvmlSource.of(library, root())
        : NvmlSource.searching(root(), driverRoots);
  }

  /** NVIDIA's source and AMD's, each with this timeout. */
  public List<GuardedSource> drivers(NvmlSource nvidia, Duration timeout) {
    return List.of(
        new GuardedSource(nvidia, timeout),
        new GuardedSource(
            new AmdSource(root().resolve("sys"), nodeName(), !proc().isNested()), timeout));
  }

  public String nodeName() {
    String given = requireNonNullElse(System.getenv("NODE_NAME"), "");
    return Text.printable(
        given.isEmpty() ? Sysfs.text(Path.of("/proc/sys/kernel/hostname")) : given);
  }

  public Health health(@Nullable Path smartctl, boolean privileged) {
    return Health.of(root(), procFolder(), smartctl, privileged);
  }

  public ExposureReader exposure(boolean privileged) {
    return new ExposureReader(root(), proc(), privileged);
  }

  private ProcFs proc() {
    return new ProcFs(procFolder());
  }

  private Path procFolder() {
    return procRoot != null ? Arguments.directory("--proc-root", procRoot) : root().resolve("proc");
  }

  public Path root() {
    return Arguments.directory("--host-root", hostRoot);
  }
}
