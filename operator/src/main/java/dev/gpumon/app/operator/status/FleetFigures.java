package dev.gpumon.app.operator.status;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.reconcile.Result;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The fields of the status that sum up the fleet. A figure that is not known is null, never zero.
 *
 * @param findings the oldest illegal processes; null if there are none
 */
record FleetFigures(
    GpuMonitoringStatus.@Nullable Nodes nodes,
    @Nullable Integer gpus,
    @Nullable Integer illegalProcesses,
    @Nullable List<GpuMonitoringStatus.Finding> findings) {
  private static final FleetFigures NOT_KNOWN = new FleetFigures(null, null, null, null);

  /** While the operator starts, the figures that its predecessor wrote stay. */
  static FleetFigures of(Result<Fleet> result, @Nullable GpuMonitoringStatus before) {
    if (result instanceof Result.Known<Fleet> known) {
      Fleet fleet = known.value();
      return new FleetFigures(
          nodes(fleet), fleet.gpus(), fleet.illegalProcesses(), oldestFindings(fleet));
    }
    if (result instanceof Result.Starting && before != null) {
      return new FleetFigures(
          before.nodes(), before.gpus(), before.illegalProcesses(), before.findings());
    }
    return NOT_KNOWN;
  }

  private static GpuMonitoringStatus.Nodes nodes(Fleet fleet) {
    int total = fleet.nodes().size();
    int full = fleet.count(Coverage.FULL);
    return new GpuMonitoringStatus.Nodes(
        total, full, fleet.count(Coverage.PARTIAL), fleet.count(Coverage.NONE), full + "/" + total);
  }

  private static @Nullable List<GpuMonitoringStatus.Finding> oldestFindings(Fleet fleet) {
    List<GpuMonitoringStatus.Finding> findings =
        fleet.findings().stream()
            .limit(GpuMonitoringStatus.MAX_FINDINGS)
            .map(located -> finding(located.node(), located.process()))
            .toList();
    return findings.isEmpty() ? null : findings;
  }

  private static GpuMonitoringStatus.Finding finding(String node, IllegalProcess process) {
    return new GpuMonitoringStatus.Finding(
        node,
        process.gpuUuid(),
        process.pid(),
        process.owner(),
        process.reason(),
        process.firstSeen());
  }
}
