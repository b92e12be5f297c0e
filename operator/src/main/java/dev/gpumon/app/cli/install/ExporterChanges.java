package dev.gpumon.app.cli.install;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Says, for gpumon plan, what would happen to the dcgm-exporter and whether its pods restart. */
record ExporterChanges(ExporterState state, Plan plan) {
  private static final int MAX_NOTES = 3;

  List<String> describe() {
    if (plan.stall() != null) {
      return List.of(
          "The install would stall, and no exporter pod restarts. " + plan.stall().text());
    }
    String restarts = Cells.count(state.exporter().desired(), "exporter pod") + " would restart.";
    List<String> lines = new ArrayList<>();
    plan.steps()
        .flatMap(step -> causeOfRestart(step).stream())
        .forEach(cause -> lines.add(cause + " " + restarts));
    if (lines.isEmpty()) {
      lines.add("No exporter pod restarts. " + configured().map(ConditionUpdate::text).orElse(""));
    }
    if (exporterIsAbsent()) {
      lines.add(
          "gpumon needs no dcgm-exporter. "
              + WithoutExporter.on(/* allHaveGpm= */ false).sentence());
    }
    if (plan.exporter() != null && plan.exporter().notes() != null) {
      plan.exporter().notes().stream().limit(MAX_NOTES).map(Text::sentence).forEach(lines::add);
    }
    return lines;
  }

  private boolean exporterIsAbsent() {
    return configured()
        .filter(condition -> ExporterPlanner.ABSENT.contains(condition.reason()))
        .isPresent();
  }

  private Optional<String> causeOfRestart(Step step) {
    if (step instanceof Step.SetConfig set) {
      return Optional.of(
          "%s: %s goes from %s to %s."
              .formatted(
                  set.policy().describe(),
                  ClusterPolicy.FIELD,
                  requireNonNullElse(set.policy().configName(), "unset"),
                  requireNonNullElse(set.configName(), "unset")));
    }
    if (step instanceof Step.Ensure ensure && changesConfigMapInUse(ensure.object())) {
      return Optional.of("The content of " + InstallState.describe(ensure.object()) + " changes.");
    }
    return Optional.empty();
  }

  private boolean changesConfigMapInUse(HasMetadata wanted) {
    ClusterPolicy policy = state.policy();
    return policy != null
        && wanted instanceof ConfigMap map
        && map.getMetadata().getName().equals(policy.configName())
        && InstallState.like(map, state.live())
            .filter(live -> !Objects.equals(live.getData(), map.getData()))
            .isPresent();
  }

  private Optional<ConditionUpdate> configured() {
    return plan.conditions().stream()
        .filter(condition -> condition.type().equals(ExporterPlanner.CONFIGURED))
        .findFirst();
  }
}
