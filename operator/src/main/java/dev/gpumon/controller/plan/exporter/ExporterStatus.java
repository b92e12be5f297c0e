package dev.gpumon.controller.plan.exporter;

import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.Names;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.dcgm.ExporterVersion;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A choice of content, in the words of the resource's status. */
record ExporterStatus(
    Steering at, Choice choice, Content content, Optional<Finding> conflict, boolean fixed) {

  List<Finding> findings() {
    List<Finding> findings = new ArrayList<>(List.of(stall().orElseGet(this::configured)));
    Revision target = choice.target();
    if (at.named().equals(wanted())) {
      findings.add(
          fixed && target != null && !at.history().fixedHolds(target)
              ? new Finding(Rollout.CONDITION, false, "InProgress", "New content is being written.")
              : at.rollout().finding(target == null ? null : target.phase()));
    } else if (!fixed && choice.run() && conflict.isEmpty()) {
      findings.add(
          new Finding(
              Rollout.CONDITION,
              false,
              "InProgress",
              "The ClusterPolicy is being pointed at " + wanted() + "."));
    }
    Overrides.finding(at.stack().exporter()).ifPresent(findings::add);
    return findings;
  }

  /** What only a person can mend. */
  Optional<Finding> stall() {
    return content.problem() != null
        ? Optional.of(
            new Finding(
                ExporterPlanner.CONFIGURED,
                false,
                "InvalidMetrics",
                content.problem(),
                "The running metrics stay."))
        : blocking().or(() -> choice.blamed().stream().findFirst().map(ExporterStatus::rolledBack));
  }

  GpuMonitoringStatus.Exporter status(@Nullable ExporterVersion version) {
    boolean inUse = Stack.isOurs(at.named());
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

  private Optional<Finding> blocking() {
    return conflict.filter(found -> fixed || !at.named().equals(wanted()));
  }

  /** The ConfigMap that the ClusterPolicy should name. */
  private @Nullable String wanted() {
    return fixed ? Stack.FIXED_NAME : choice.target() == null ? null : choice.target().name();
  }

  private static Finding rolledBack(Revision failed) {
    return new Finding(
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
  private Finding configured() {
    String policy = at.policy().describe();
    if (at.named().equals(wanted())) {
      return new Finding(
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
        ? new Finding(
            ExporterPlanner.CONFIGURED,
            false,
            "NotNamedYet",
            "Put this in the source of " + policy + ": " + ExporterPlanner.FOR_GIT)
        : new Finding(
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
                        + Standing.PATIENCE.toMinutes()
                        + " minutes."));
  }
}
