package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Describes one pass of a rollout to the user, as conditions and as status.exporter. It describes
 * what the pass has read, so a write shows only in the next pass.
 *
 * @param conflict why we may not write the ClusterPolicy's field, if we may not
 * @param fixed whether revisions are deployed through the fixed ConfigMap
 */
record ExporterStatus(
    RolloutContext context,
    RevisionChoice choice,
    DesiredCsv desired,
    Optional<ConditionUpdate> conflict,
    boolean fixed) {

  List<ConditionUpdate> conditions() {
    List<ConditionUpdate> conditions = new ArrayList<>();
    conditions.add(stall().orElseGet(this::configured));
    rolledOut().ifPresent(conditions::add);
    DaemonSetOverrides.condition(context.exporter()).ifPresent(conditions::add);
    return conditions;
  }

  /** The error that only a person can correct, if there is one. */
  Optional<ConditionUpdate> stall() {
    if (desired.error() != null) {
      return Optional.of(
          new ConditionUpdate(
              ExporterPlanner.CONFIGURED,
              false,
              "InvalidMetrics",
              desired.error(),
              "The running metrics stay."));
    }
    return blockingConflict()
        .or(() -> choice.failed().stream().findFirst().map(ExporterStatus::rolledBack));
  }

  GpuMonitoringStatus.Exporter status(@Nullable ExporterVersion version) {
    boolean namesOurs = MetricsConfigMaps.isOurs(context.configMap());
    List<String> notes = desired.notes().stream().limit(GpuMonitoringStatus.MAX_NOTES).toList();
    return new GpuMonitoringStatus.Exporter(
        context.policy().name(),
        context.namespace(),
        Objects.toString(version, null),
        namesOurs ? context.configMap() : null,
        namesOurs ? context.readyPods() : null,
        context.exporter().desired(),
        notes.isEmpty() ? null : notes,
        phase());
  }

  private String phase() {
    return blockingConflict().isPresent()
        ? "Conflict"
        : choice.best().map(best -> best.phase().id()).orElse(ExporterPlanner.IDLE);
  }

  /** A conflict does no harm while the field already names the revision that we want. */
  private Optional<ConditionUpdate> blockingConflict() {
    return fixed || !namesWantedConfigMap() ? conflict : Optional.empty();
  }

  /** The ConfigMap that the ClusterPolicy should name; null if no revision was chosen. */
  private @Nullable String wantedConfigMap() {
    if (fixed) {
      return MetricsConfigMaps.FIXED_NAME;
    }
    return choice.target() == null ? null : choice.target().name();
  }

  private boolean namesWantedConfigMap() {
    return context.configMap().equals(wantedConfigMap());
  }

  /** There is no such condition while no revision of ours is deployed or about to be. */
  private Optional<ConditionUpdate> rolledOut() {
    if (!namesWantedConfigMap()) {
      boolean beingPatched = !fixed && choice.deploy() && conflict.isEmpty();
      String message = "The ClusterPolicy is being pointed at " + wantedConfigMap() + ".";
      return beingPatched ? Optional.of(RolledOutCondition.inProgress(message)) : Optional.empty();
    }
    Revision target = choice.target();
    if (fixed && target != null && !context.history().fixedMapHolds(target)) {
      return Optional.of(RolledOutCondition.inProgress("New content is being written."));
    }
    return Optional.of(RolledOutCondition.of(context, target == null ? null : target.phase()));
  }

  private static ConditionUpdate rolledBack(Revision failed) {
    return ExporterPlanner.notConfigured(
        "RolledBack",
        "The new metrics were rolled back: "
            + failed.phase().failed().orElseThrow().cause()
            + ". They are in ConfigMap "
            + failed.name()
            + ". Change them (disabling the Profiling group often helps), or change the annotation "
            + Names.RETRY
            + " to try again.");
  }

  private ConditionUpdate configured() {
    String policy = context.policy().describe();
    if (namesWantedConfigMap()) {
      String firstNote =
          desired.notes().isEmpty() ? "" : " See status.exporter.notes: " + desired.notes().get(0);
      return new ConditionUpdate(
          ExporterPlanner.CONFIGURED,
          true,
          "Configured",
          policy + " names " + context.configMap() + "." + firstNote);
    }
    if (fixed) {
      return ExporterPlanner.notConfigured(
          "NotNamedYet",
          "Put this in the source of " + policy + ": " + PolicyField.FIXED_NAME_YAML);
    }
    String whyWaiting =
        choice.deploy()
            ? ""
            : " The agents first scrape the exporter as it is, for up to "
                + NodeRolloutState.SCRAPE_TIMEOUT.toMinutes()
                + " minutes.";
    return ExporterPlanner.notConfigured(
        "NotPatched", policy + " does not name " + wantedConfigMap() + " yet." + whyWaiting);
  }
}
