package dev.gpumon.exporter.operator;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A choice of content, in the words of the resource's status. */
record ExporterStatus(
    RolloutPlanner at,
    RevisionChoice choice,
    DesiredCsv content,
    Optional<ConditionUpdate> conflict,
    boolean fixed) {

  List<ConditionUpdate> findings() {
    List<ConditionUpdate> findings = new ArrayList<>(List.of(stall().orElseGet(this::configured)));
    Revision target = choice.target();
    if (at.named().equals(wanted())) {
      findings.add(
          fixed && target != null && !at.history().fixedHolds(target)
              ? new ConditionUpdate(
                  Rollout.CONDITION, false, "InProgress", "New content is being written.")
              : at.rollout().finding(target == null ? null : target.phase()));
    } else if (!fixed && choice.run() && conflict.isEmpty()) {
      findings.add(
          new ConditionUpdate(
              Rollout.CONDITION,
              false,
              "InProgress",
              "The ClusterPolicy is being pointed at " + wanted() + "."));
    }
    DaemonSetOverrides.finding(at.stack().exporter()).ifPresent(findings::add);
    return findings;
  }

  /** What only a person can mend. */
  Optional<ConditionUpdate> stall() {
    return content.problem() != null
        ? Optional.of(
            new ConditionUpdate(
                ExporterPlanner.CONFIGURED,
                false,
                "InvalidMetrics",
                content.problem(),
                "The running metrics stay."))
        : blocking().or(() -> choice.blamed().stream().findFirst().map(ExporterStatus::rolledBack));
  }

  GpuMonitoringStatus.Exporter status(@Nullable ExporterVersion version) {
    boolean inUse = ExporterState.isOurs(at.named());
    return new GpuMonitoringStatus.Exporter(
        at.policy().name(),
        at.namespace(),
        Objects.toString(version, null),
        inUse ? at.named() : null,
        inUse ? at.rollout().ready() : null,
        at.stack().exporter().desired(),
        content.notes().isEmpty()
            ? null
            : content.notes().stream().limit(GpuMonitoringStatus.MAX_NOTES).toList(),
        blocking().isPresent()
            ? "Conflict"
            : choice.best().map(best -> best.phase().id()).orElse(ExporterPlanner.IDLE));
  }

  private Optional<ConditionUpdate> blocking() {
    return conflict.filter(found -> fixed || !at.named().equals(wanted()));
  }

  /** The ConfigMap that the ClusterPolicy should name. */
  private @Nullable String wanted() {
    return fixed
        ? ExporterState.FIXED_NAME
        : choice.target() == null ? null : choice.target().name();
  }

  private static ConditionUpdate rolledBack(Revision failed) {
    return new ConditionUpdate(
        ExporterPlanner.CONFIGURED,
        false,
        "RolledBack",
        "The new metrics were rolled back: "
            + failed.phase().blamed().orElseThrow().why()
            + ". They are in ConfigMap "
            + failed.name()
            + ". Change them (disabling the Profiling group often helps), or change the annotation "
            + Names.RETRY
            + " to try again.");
  }

  /** It speaks of what was read, so it turns true on the pass after the write. */
  private ConditionUpdate configured() {
    String policy = at.policy().describe();
    if (at.named().equals(wanted())) {
      return new ConditionUpdate(
          ExporterPlanner.CONFIGURED,
          true,
          "Configured",
          policy
              + " names "
              + at.named()
              + "."
              + (content.notes().isEmpty()
                  ? ""
                  : " See status.exporter.notes: " + content.notes().get(0)));
    }
    return fixed
        ? new ConditionUpdate(
            ExporterPlanner.CONFIGURED,
            false,
            "NotNamedYet",
            "Put this in the source of " + policy + ": " + ExporterPlanner.FOR_GIT)
        : new ConditionUpdate(
            ExporterPlanner.CONFIGURED,
            false,
            "NotPatched",
            policy
                + " does not name "
                + wanted()
                + " yet."
                + (choice.run()
                    ? ""
                    : " The agents first scrape the exporter as it is, for up to "
                        + NodeRolloutState.PATIENCE.toMinutes()
                        + " minutes."));
  }
}
