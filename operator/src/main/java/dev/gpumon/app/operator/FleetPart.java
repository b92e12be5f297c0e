package dev.gpumon.app.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.health.operator.HealthConditions;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import java.util.List;
import java.util.Set;

/** Sums up the nodes' reports as conditions and metrics. It reads only the snapshot. */
final class FleetPart implements Part {
  private static final String FOUND = "GpuNodesFound";
  private static final String COVERAGE = "FullCoverage";
  private static final String ILLEGAL = "IllegalProcesses";

  @Override
  public String name() {
    return "fleet";
  }

  @Override
  public Schedule schedule() {
    return Schedule.EACH_RECONCILE;
  }

  @Override
  public List<String> conditions() {
    return List.of(FOUND, COVERAGE, ILLEGAL, HealthConditions.NODES);
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    Fleet fleet = snapshot.fleet().get();
    return PartReport.of(
            List.of(
                gpuNodesFound(fleet),
                fullCoverage(fleet),
                illegalProcesses(fleet),
                HealthConditions.nodes(fleet)))
        .withSamples(
            List.of(
                new PartReport.Sample(Metric.NODES, List.of("full"), fleet.count(Coverage.FULL)),
                new PartReport.Sample(
                    Metric.NODES, List.of("partial"), fleet.count(Coverage.PARTIAL)),
                new PartReport.Sample(Metric.NODES, List.of("none"), fleet.count(Coverage.NONE)),
                new PartReport.Sample(
                    Metric.SILENT_NODES, List.of(), silentNodes(fleet, snapshot.nodes().get()))));
  }

  private static ConditionUpdate gpuNodesFound(Fleet fleet) {
    return fleet.nodes().isEmpty()
        ? new ConditionUpdate(
            FOUND,
            false,
            "NoGpuNodes",
            "No node has one of the usual GPU labels, or matches spec.agent.nodeSelector.")
        : new ConditionUpdate(FOUND, true, "Found", "GPU nodes: " + fleet.nodes().size() + ".");
  }

  private static ConditionUpdate fullCoverage(Fleet fleet) {
    if (fleet.nodes().isEmpty()) {
      return new ConditionUpdate(COVERAGE, null, "NoGpuNodes", "There is no GPU node to see.");
    }
    List<String> blindSpots = fleet.blindSpots();
    return blindSpots.isEmpty()
        ? new ConditionUpdate(
            COVERAGE, true, "AllSeen", "Every GPU node is fully seen." + fleet.caveat())
        : new ConditionUpdate(
            COVERAGE, false, "BlindSpots", "Not fully seen: " + Text.some(blindSpots) + ".");
  }

  /** It is False only under full coverage: a node that we cannot see is not a clean node. */
  private static ConditionUpdate illegalProcesses(Fleet fleet) {
    List<String> nodes =
        fleet.nodes().stream().filter(FleetPart::hasFindings).map(Fleet.Member::name).toList();
    if (!nodes.isEmpty()) {
      return new ConditionUpdate(
          ILLEGAL,
          true,
          "Found",
          fleet.illegalProcesses() + " found, on " + Text.some(nodes) + ".");
    }
    boolean allSeen =
        !fleet.nodes().isEmpty() && fleet.count(Coverage.FULL) == fleet.nodes().size();
    return allSeen
        ? new ConditionUpdate(
            ILLEGAL,
            false,
            "NoneFound",
            "No illegal process was found, and every GPU node is fully seen." + fleet.caveat())
        : new ConditionUpdate(
            ILLEGAL,
            null,
            "CoverageIncomplete",
            "No illegal process was found, but coverage is incomplete: see FullCoverage.");
  }

  private static boolean hasFindings(Fleet.Member node) {
    return node.report() != null && requireNonNullElse(node.report().illegalProcessCount(), 0) > 0;
  }

  /** Counts the GPU nodes with no current report, except those whose driver is in maintenance. */
  private static int silentNodes(Fleet fleet, List<NodeFacts> allNodes) {
    Set<String> silent =
        fleet.nodes().stream()
            .filter(node -> node.report() == null)
            .map(Fleet.Member::name)
            .collect(toSet());
    return (int)
        allNodes.stream()
            .filter(
                node -> silent.contains(node.name()) && NodeFacts.pause(node.labels()).isEmpty())
            .count();
  }
}
