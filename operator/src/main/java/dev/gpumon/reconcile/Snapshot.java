package dev.gpumon.reconcile;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * What every {@link Part} works from: the resource and the fleet at the start of a reconcile. A
 * part calls {@link Result#get} on what it needs. If that is not known, the part's own result is
 * unknown for the same cause.
 *
 * @param nodes all Nodes of the cluster, with or without GPUs
 * @param reports by node, the last report that can be read, whether or not its agent is Ready
 * @param fleet the GPU nodes, each with its report if that is current
 * @param fleetDespiteSpec equal to {@code fleet}, unless the spec's choice of nodes is invalid:
 *     then it uses the default choice. It is for work that a typo must not stop, such as a
 *     rollback.
 */
public record Snapshot(
    StoredGpuMonitoring resource,
    Result<List<NodeFacts>> nodes,
    Result<Map<String, NodeStatus>> reports,
    Result<Fleet> fleet,
    Result<Fleet> fleetDespiteSpec) {

  /** The Nodes come separately, since they may be known while the reports are not. */
  public static Snapshot of(
      StoredGpuMonitoring resource, Result<List<NodeFacts>> nodes, Result<FleetSnapshot> objects) {
    Result<Fleet> fleet = objects.then(known -> known.fleet(resource.nodes()));
    return new Snapshot(
        resource,
        objects.known().isPresent() ? objects.then(FleetSnapshot::nodes) : nodes,
        objects.then(known -> Collections.unmodifiableMap(known.statuses())),
        fleet,
        fleet instanceof Result.Invalid
            ? objects.then(known -> known.fleet(GpuNodes.DEFAULT))
            : fleet);
  }

  /** Returns, by node, the reports whose agent is Ready. Throws like {@link Result#get}. */
  public Map<String, NodeStatus> currentReports() {
    return fleetDespiteSpec.get().currentReports();
  }

  /** A snapshot for the time in which the first lists are under way. */
  public static Snapshot starting(StoredGpuMonitoring resource) {
    return of(resource, new Result.Starting<>(), new Result.Starting<>());
  }
}
