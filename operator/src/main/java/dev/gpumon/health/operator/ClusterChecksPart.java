package dev.gpumon.health.operator;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Sets the condition ClusterHealthy. It checks the Nodes from the snapshot, and takes the checks
 * that need a request from their {@link ClusterCheckWorker}s, so it never waits.
 */
public record ClusterChecksPart(List<ClusterCheckWorker> workers) implements Part {
  @Override
  public String name() {
    return "cluster";
  }

  @Override
  public Schedule schedule() {
    return Schedule.EACH_RECONCILE;
  }

  @Override
  public List<String> conditions() {
    return List.of(HealthConditions.CLUSTER);
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    List<NodeFacts> nodes = snapshot.nodes().get();
    Set<Check> disabled = snapshot.resource().disabledChecks();
    Set<String> extraGpuResources = snapshot.resource().nodes().extraResources();
    List<CheckResult> checks = new ArrayList<>();
    for (ClusterCheckWorker worker : workers) {
      if (disabled.contains(worker.check())) {
        worker.disable();
      } else {
        worker.enable(extraGpuResources);
        checks.add(worker.lastResult());
      }
    }
    if (!disabled.contains(Check.NodesReady)) {
      checks.add(allReady(Check.NodesReady, nodes));
    }
    if (!disabled.contains(Check.WorkerNodesReady)) {
      checks.add(allReady(Check.WorkerNodesReady, workerNodes(nodes)));
    }
    return PartReport.of(HealthConditions.cluster(checks))
        .withSamples(checks.stream().map(ClusterChecksPart::sample).toList());
  }

  /** A lone node is its own worker. */
  private static List<NodeFacts> workerNodes(List<NodeFacts> nodes) {
    return nodes.size() == 1
        ? nodes
        : nodes.stream().filter(node -> !isControlPlane(node)).toList();
  }

  private static boolean isControlPlane(NodeFacts node) {
    return node.labels().containsKey("node-role.kubernetes.io/control-plane")
        || node.labels().containsKey("node-role.kubernetes.io/master");
  }

  private static CheckResult allReady(Check check, List<NodeFacts> nodes) {
    if (nodes.isEmpty()) {
      return new CheckResult(check.name(), Result.UNKNOWN, "there is no such node");
    }
    List<String> down =
        nodes.stream().filter(node -> !node.ready()).map(NodeFacts::name).sorted().toList();
    return down.isEmpty()
        ? new CheckResult(check.name(), Result.PASS, "all are Ready")
        : new CheckResult(check.name(), Result.FAIL, "not Ready: " + Text.some(down));
  }

  private static PartReport.Sample sample(CheckResult check) {
    return new PartReport.Sample(
        Metric.CLUSTER_CHECK, List.of(check.check(), check.result().id()), 1);
  }
}
