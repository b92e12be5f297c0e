package dev.gpumon.app.cli.inspect;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.app.cli.HostOptions;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.smi.SmiXml;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.node.workloads.Workloads;
import dev.gpumon.verdict.Verdict;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * gpumon scan: judges one node's processes as the agent does, with no cluster. It can also work
 * from files that were saved on the node.
 */
@Command(
    name = "scan",
    description = "Judges this node's GPU processes once, with no grace period.",
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {
      "0:no illegal process, and everything was seen",
      "1:a process is illegal",
      "2:bad input",
      "3:none is illegal, but not everything was seen",
      "4:the scan itself failed"
    })
public final class ScanCommand implements Callable<Integer> {
  private static final Duration DRIVER_TIMEOUT = Duration.ofSeconds(30);

  @Mixin Output output = new Output(Format.TABLE, Format.JSON);

  @Mixin HostOptions host = new HostOptions();

  @Option(
      names = "--nvidia-smi-xml",
      paramLabel = "FILE",
      description = "The output of nvidia-smi -q -x, in place of the driver.")
  @Nullable Path xml;

  @Option(
      names = "--pods",
      paramLabel = "FILE",
      description =
          "All of this node's pods, from kubectl get pods -A -o json (or yaml). It may also hold"
              + " ResourceClaims and ResourceSlices.")
  @Nullable Path pods;

  @Option(
      names = "--pod-resources",
      paramLabel = "FILE",
      description = "The kubelet's PodResources List reply, as JSON.")
  @Nullable Path podResources;

  @Option(names = "--config", paramLabel = "FILE", description = "A GpuMonitoring.")
  @Nullable Path config;

  @Override
  public Integer call() {
    AgentConfig settings =
        AgentConfig.of(config == null ? GpuMonitoring.of(null) : GpuMonitoringFile.read(config));
    NodeView view;
    try (Inspector inspector = inspector()) {
      view = inspector.look(settings, Instant.now(), null);
    }
    var listing = new ScanListing(view);
    listing.print(output);
    if (listing.count(Verdict.ILLEGAL) > 0) {
      return ExitCodes.NEGATIVE;
    }
    return listing.blindSpots().isEmpty() ? ExitCodes.OK : ExitCodes.INCOMPLETE;
  }

  private Inspector inspector() {
    if (xml != null && host.library != null) {
      throw new BadInputException("give --nvml-library or --nvidia-smi-xml, not both");
    }
    if (host.library != null && !Files.isRegularFile(host.library)) {
      throw new BadInputException("--nvml-library: " + host.library + ": no such file");
    }
    ProcessTable table = host.processes();
    Workloads workloads = SavedWorkloads.read(pods, podResources);
    if (xml == null) {
      return new Inspector(
          host.drivers(host.nvidia(), DRIVER_TIMEOUT), table, workloads, true, process -> true);
    }
    // A capture may be from another day or machine, where the same PID was another program.
    Predicate<GpuProcess> sameProgram =
        process ->
            host.procRoot != null
                || (process.program() != null
                    && table.proc().runs(process.pid(), process.program()));
    return new Inspector(
        List.of(new GuardedSource(SmiXml.read(xml), DRIVER_TIMEOUT)),
        table,
        workloads,
        false,
        sameProgram);
  }
}
