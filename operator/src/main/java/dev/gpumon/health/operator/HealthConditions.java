package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Turns the results of the health checks into the conditions NodesHealthy and ClusterHealthy. Pure.
 */
public final class HealthConditions {
  public static final String NODES = "NodesHealthy";
  static final String CLUSTER = "ClusterHealthy";

  private HealthConditions() {}

  /** Sums up the checks that the agents make on their nodes. */
  public static ConditionUpdate nodes(Fleet fleet) {
    List<String> failed = new ArrayList<>();
    boolean someUnknown = false;
    boolean allChecked = !fleet.nodes().isEmpty();
    for (Fleet.Member node : fleet.nodes()) {
      List<CheckResult> checks =
          node.report() == null ? List.of() : requireNonNullElse(node.report().health(), List.of());
      for (CheckResult check : checks) {
        if (check.result() == Result.FAIL) {
          failed.add(node.name() + " (" + check.check() + ": " + check.reason() + ")");
        }
        someUnknown |= check.result() == Result.UNKNOWN;
      }
      allChecked &= !checks.isEmpty() && node.coverage() != NodeStatus.Coverage.NONE;
    }
    if (!failed.isEmpty()) {
      return new ConditionUpdate(
          NODES, false, "ChecksFailed", "Failed: " + Text.some(failed) + ".");
    }
    if (!allChecked) {
      return new ConditionUpdate(
          NODES, null, "CoverageIncomplete", "No check has failed, but not every node is checked.");
    }
    String caveat = someUnknown ? " Some could not be made: the GpuNodeReports say why." : "";
    return new ConditionUpdate(NODES, true, "NoneFailed", "No check has failed." + caveat);
  }

  /** Sums up the checks of the cluster. The message names those with the worst result. */
  static ConditionUpdate cluster(List<CheckResult> checks) {
    Result worst =
        checks.stream()
            .map(CheckResult::result)
            .max(Comparator.naturalOrder())
            .orElse(Result.UNKNOWN);
    boolean somePending =
        checks.stream().anyMatch(check -> check.equals(CheckResult.pending(check.check())));
    if (somePending && worst != Result.FAIL) {
      return ConditionUpdate.starting(CLUSTER);
    }
    String message =
        checks.stream()
            .filter(check -> check.result() == worst)
            .map(check -> check.check() + (worst == Result.PASS ? "" : ": " + check.reason()))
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
}
