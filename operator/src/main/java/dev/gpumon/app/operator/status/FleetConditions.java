package dev.gpumon.app.operator.status;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.health.operator.ClusterHealth;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The sum of the reports, as conditions. Pure. */
final class FleetConditions {
  private static final String FOUND = "GpuNodesFound";
  private static final String COVERAGE = "FullCoverage";
  private static final String ILLEGAL = "IllegalProcesses";
  static final List<String> CONDITIONS = List.of(FOUND, COVERAGE, ILLEGAL, ClusterHealth.NODES);

  private FleetConditions() {}

  static List<ConditionUpdate> of(Fleet fleet) {
    return List.of(
        fleet.nodes().isEmpty()
            ? new ConditionUpdate(
                FOUND,
                false,
                "NoGpuNodes",
                "No node has one of the usual GPU labels, or matches spec.agent.nodeSelector.")
            : new ConditionUpdate(FOUND, true, "Found", "GPU nodes: " + fleet.nodes().size() + "."),
        coverage(fleet),
        illegal(fleet),
        ClusterHealth.nodes(fleet));
  }

  static GpuMonitoringStatus.Nodes counts(Fleet fleet) {
    int total = fleet.nodes().size();
    int full = fleet.count(Coverage.FULL);
    return new GpuMonitoringStatus.Nodes(
        total, full, fleet.count(Coverage.PARTIAL), fleet.count(Coverage.NONE), full + "/" + total);
  }

  static @Nullable List<GpuMonitoringStatus.Finding> oldest(Fleet fleet) {
    List<GpuMonitoringStatus.Finding> listed =
        fleet.findings().stream()
            .limit(GpuMonitoringStatus.MAX_FINDINGS)
            .map(
                each ->
                    new GpuMonitoringStatus.Finding(
                        each.node(),
                        each.process().gpuUuid(),
                        each.process().pid(),
                        each.process().owner(),
                        each.process().reason(),
                        each.process().firstSeen()))
            .toList();
    return listed.isEmpty() ? null : listed;
  }

  private static ConditionUpdate coverage(Fleet fleet) {
    List<String> gaps = fleet.blindSpots();
    if (fleet.nodes().isEmpty()) {
      return new ConditionUpdate(COVERAGE, null, "NoGpuNodes", "There is no GPU node to see.");
    }
    return gaps.isEmpty()
        ? new ConditionUpdate(
            COVERAGE, true, "AllSeen", "Every GPU node is fully seen." + fleet.caveat())
        : new ConditionUpdate(
            COVERAGE, false, "BlindSpots", "Not fully seen: " + Text.some(gaps) + ".");
  }

  private static ConditionUpdate illegal(Fleet fleet) {
    List<String> nodes =
        fleet.nodes().stream()
            .filter(
                node ->
                    node.report() != null
                        && requireNonNullElse(node.report().illegalProcessCount(), 0) > 0)
            .map(Fleet.Member::name)
            .toList();
    if (!nodes.isEmpty()) {
      return new ConditionUpdate(
          ILLEGAL,
          true,
          "Found",
          fleet.illegalProcesses() + " found, on " + Text.some(nodes) + ".");
    }
    return !fleet.nodes().isEmpty() && fleet.count(Coverage.FULL) == fleet.nodes().size()
        ? new ConditionUpdate(
            ILLEGAL, false, "NoneFound", "None, and every GPU node is fully seen." + fleet.caveat())
        : new ConditionUpdate(
            ILLEGAL, null, "CoverageIncomplete", "None found, but see FullCoverage.");
  }
}
