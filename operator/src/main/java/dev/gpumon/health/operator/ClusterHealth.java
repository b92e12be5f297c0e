package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The health checks as conditions. Pure. */
public final class ClusterHealth {
  public static final String NODES = "NodesHealthy";
  public static final String CLUSTER = "ClusterHealthy";

  private ClusterHealth() {}

  /** The enabled checks of the cluster. */
  public static List<CheckResult> checks(
      List<NodeFacts> nodes, List<CheckResult> probes, Set<Check> disabled) {
    List<NodeFacts> workers =
        nodes.stream()
            .filter(
                node ->
                    Stream.of("control-plane", "master")
                        .noneMatch(
                            role -> node.labels().containsKey("node-role.kubernetes.io/" + role)))
            .toList();
    // A lone node is its own worker.
    return Stream.concat(
            probes.stream(),
            Stream.of(
                ready(Check.NodesReady, nodes),
                ready(Check.WorkerNodesReady, nodes.size() == 1 ? nodes : workers)))
        .filter(result -> !disabled.contains(Check.valueOf(result.check())))
        .toList();
  }

  public static ConditionUpdate nodes(Fleet fleet) {
    List<String> failed = new ArrayList<>();
    long unknown = 0;
    int silent = 0;
    for (Fleet.Member node : fleet.nodes()) {
      List<CheckResult> results =
          node.report() == null ? List.of() : requireNonNullElse(node.report().health(), List.of());
      results.stream()
          .filter(each -> each.result() == Result.FAIL)
          .forEach(
              each -> failed.add(node.name() + " (" + each.check() + ": " + each.reason() + ")"));
      unknown += results.stream().filter(each -> each.result() == Result.UNKNOWN).count();
      silent += results.isEmpty() || node.coverage() == NodeStatus.Coverage.NONE ? 1 : 0;
    }
    if (!failed.isEmpty()) {
      return new ConditionUpdate(
          NODES, false, "ChecksFailed", "Failed: " + Text.some(failed) + ".");
    }
    return silent > 0 || fleet.nodes().isEmpty()
        ? new ConditionUpdate(
            NODES,
            null,
            "CoverageIncomplete",
            "No check has failed, but not every node is checked.")
        : new ConditionUpdate(
            NODES,
            true,
            "NoneFailed",
            "No check has failed."
                + (unknown == 0 ? "" : " Some could not be made: the GpuNodeReports say why."));
  }

  public static ConditionUpdate cluster(List<CheckResult> checks) {
    if (checks.stream().noneMatch(each -> each.result() == Result.FAIL)
        && checks.stream().anyMatch(each -> each.equals(CheckResult.pending(each.check())))) {
      return ConditionUpdate.starting(CLUSTER);
    }
    Result worst =
        checks.stream()
            .map(CheckResult::result)
            .max(Comparator.naturalOrder())
            .orElse(Result.UNKNOWN);
    String message =
        checks.stream()
            .filter(each -> each.result() == worst)
            .map(each -> each.check() + (worst == Result.PASS ? "" : ": " + each.reason()))
            .collect(joining("; "));
    return switch (worst) {
      case PASS -> new ConditionUpdate(CLUSTER, true, "ChecksPassed", "Passed: " + message + ".");
      case FAIL -> new ConditionUpdate(CLUSTER, false, "ChecksFailed", message + ".");
      case UNKNOWN ->
          new ConditionUpdate(
              CLUSTER,
              null,
              "NotChecked",
              checks.isEmpty() ? "Every check is disabled." : message + ".");
    };
  }

  private static CheckResult ready(Check check, List<NodeFacts> nodes) {
    List<String> down =
        nodes.stream().filter(node -> !node.ready()).map(NodeFacts::name).sorted().toList();
    if (nodes.isEmpty()) {
      return new CheckResult(check.name(), Result.UNKNOWN, "there is no such node");
    }
    return down.isEmpty()
        ? new CheckResult(check.name(), Result.PASS, "all are Ready")
        : new CheckResult(check.name(), Result.FAIL, "not Ready: " + Text.some(down));
  }
}
