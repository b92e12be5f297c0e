package dev.gpumon.testing;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Made-up parts of node reports, for tests of the code that reads reports. */
public final class Reports {

  public static final Instant NOW = Instant.parse("2027-01-01T12:00:00Z");

  private Reports() {}

  /** A pod that holds a whole card. With 0 {@code idleHours} it is working. */
  public static GpuHolder holder(
      int gpu, String namespace, String name, int idleHours, int intruders) {
    return new GpuHolder(
        "GPU-" + gpu,
        gpu,
        null,
        "NVIDIA H100 80GB HBM3",
        namespace,
        name + "-0",
        "uid-" + name,
        "Job/" + name,
        1,
        80L << 30,
        NOW.minus(Duration.ofDays(3)).toString(),
        idleHours == 0 ? null : NOW.minus(Duration.ofHours(idleHours)).toString(),
        true,
        intruders);
  }

  public static IllegalProcess finding(int gpu, String namespace, String gpuHolder) {
    return new IllegalProcess(
        "id",
        7,
        "python",
        "GPU-" + gpu,
        gpu,
        null,
        "Pod " + namespace + "/thief",
        namespace,
        "thief",
        "uid-thief",
        "main",
        "Privileged",
        "is privileged",
        "Stop.",
        gpuHolder,
        NOW.toString(),
        null);
  }

  /** The report of a fully seen node with four GPUs. */
  public static NodeStatus of(
      List<GpuHolder> holders, List<IllegalProcess> findings, List<GpuFault> faults) {
    return new NodeStatus(
        "agent",
        NodeStatus.Coverage.FULL,
        List.of(),
        4,
        "Exclusive",
        IntStream.range(0, 4)
            .mapToObj(
                gpu ->
                    new NodeStatus.GpuSummary(
                        gpu,
                        "GPU-" + gpu,
                        "NVIDIA H100 80GB HBM3",
                        "580",
                        80L << 30,
                        null,
                        /* serial= */ null,
                        /* partNumber= */ null,
                        /* vbios= */ null,
                        /* sramThresholdExceeded= */ null,
                        /* gpm= */ null))
            .toList(),
        findings.size(),
        findings,
        /* endedProcesses= */ List.of(),
        List.of(new CheckResult("Ecc", CheckResult.Result.PASS, "none")),
        /* xids= */ null,
        /* exporter= */ null,
        faults,
        /* past= */ null,
        holders,
        Map.of("tools", 2),
        /* overallHealth= */ null,
        /* visibleDevices= */ null,
        /* agentVersion= */ null);
  }
}
