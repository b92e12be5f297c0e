package dev.gpumon.exporter.operator;

import dev.gpumon.base.Text;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The condition ExporterRolledOut. It is true when every exporter pod is Ready on the deployed
 * revision, and that revision has come through its trial.
 */
final class RolledOutCondition {
  static final String TYPE = "ExporterRolledOut";

  private RolledOutCondition() {}

  /** {@code phase} is the new phase of the deployed revision; null if none was chosen. */
  static ConditionUpdate of(RolloutContext context, @Nullable Phase phase) {
    int desired = context.exporter().desired();
    if (desired == 0) {
      return new ConditionUpdate(
          TYPE, null, "NoExporterPods", "The GPU Operator runs no exporter pod.");
    }
    Optional<String> override = DaemonSetOverrides.ofCsv(context.exporter());
    if (override.isPresent()) {
      return new ConditionUpdate(
          TYPE,
          false,
          "Overridden",
          "The exporter ignores our metrics because of "
              + override.get()
              + ". Remove it from spec.dcgmExporter.");
    }
    int ready = context.readyPods();
    String progress =
        ready + " of " + desired + " exporter pods are Ready on " + context.configMap() + ".";
    if (ready < desired) {
      return inProgress(progress + aboutUnhealthyPods(context.state()));
    }
    if (phase == null || !phase.isGood()) {
      return inProgress(progress + " The operator is waiting for the agents to scrape them.");
    }
    String remark =
        phase instanceof Phase.Unverified
            ? " Agents have not verified them all: see " + ServingCondition.TYPE + "."
            : "";
    return new ConditionUpdate(TYPE, true, "Complete", progress + remark);
  }

  static ConditionUpdate inProgress(String message) {
    return new ConditionUpdate(TYPE, false, "InProgress", message);
  }

  private static String aboutUnhealthyPods(ExporterState state) {
    List<String> nodes =
        state.exporter().pods().stream()
            .filter(state.podHealth()::isUnhealthy)
            .map(ExporterPod::node)
            .sorted()
            .toList();
    return nodes.isEmpty()
        ? ""
        : " The exporter is unhealthy on "
            + Text.some(nodes)
            + ", which can delay the rollout on other nodes.";
  }
}
