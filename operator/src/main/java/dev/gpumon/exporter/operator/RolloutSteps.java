package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Turns a choice into writes. They are ordered so that the operator can die after any of them: what
 * is to be remembered comes before the write that relies on it. For one use.
 */
final class RolloutSteps {
  private final RolloutPlanner at;
  private final RevisionHistory history;
  private final FieldTakeover ledger;
  private final List<Step> steps = new ArrayList<>();
  private final Map<String, Revision> kept = new LinkedHashMap<>();

  RolloutSteps(RolloutPlanner at) {
    this.at = at;
    this.history = at.history();
    this.ledger = at.ledger();
  }

  List<Step> release() {
    giveBack();
    return finish(false);
  }

  /** Points the ClusterPolicy at the target's own ConfigMap, if that is {@code allowed}. */
  List<Step> byName(RevisionChoice choice, boolean force, boolean allowed) {
    keepRecords(choice);
    Revision target = choice.target();
    if (target != null) {
      keep(target);
      writeKept(ledger);
      if (allowed && choice.run() && !at.named().equals(target.name())) {
        steps.add(new PolicyField(at.policy(), ledger, force).pointAt(target.name()));
        if (!ledger.reverted()) {
          writeKept(ledger.afterOverwriting());
        }
      }
    } else if (!choice.blamed().isEmpty()) {
      writeKept(ledger.cleared());
      giveBack();
    }
    return finish(ExporterState.FIXED_NAME.equals(ledger.original()));
  }

  /** Puts the target in the ConfigMap that the user names. */
  List<Step> inFixedMap(RevisionChoice choice) {
    keepRecords(choice);
    Revision target = choice.target();
    boolean inUse = at.named().equals(ExporterState.FIXED_NAME);
    if (target != null && inUse) {
      keep(target);
    }
    writeKept(ledger.cleared());
    if (target != null && (choice.run() || !inUse || history.fixedHolds(target))) {
      steps.add(new Step.Ensure(history.fixedMap(target, at.stack().now())));
    }
    if (at.policy().ownedByUs()) {
      giveBack();
    }
    return finish(true);
  }

  private void keepRecords(RevisionChoice choice) {
    Stream.of(
            history.behind(at.named()).stream(),
            history.fallbacks(at.named()),
            choice.blamed().stream())
        .flatMap(each -> each)
        .filter(Revision::intact)
        .forEach(this::keep);
  }

  private void giveBack() {
    if (at.policy().ownedByUs() || !ledger.overwritten().isEmpty()) {
      // A verdict is recorded even on a ConfigMap that is about to fall out of use.
      history
          .revisions()
          .forEach(
              revision ->
                  steps.add(
                      new Step.Ensure(
                          history.hashedMap(
                              kept.getOrDefault(revision.name(), revision), ledger.cleared()))));
    }
    new PolicyField(at.policy(), ledger, false)
        .release(
            name ->
                at.stack().named(at.namespace(), name).isPresent()
                    || at.stack().live().stream()
                        .anyMatch(map -> map.getMetadata().getName().equals(name)))
        .ifPresent(steps::add);
  }

  /** Nothing is restarted or deleted in a pass that changes what the exporter should run. */
  private List<Step> finish(boolean keepFixed) {
    if (steps.stream()
        .allMatch(
            step -> step instanceof Step.Ensure ensure && sameCsv((ConfigMap) ensure.object()))) {
      steps.addAll(at.rollout().restarts());
      steps.addAll(
          ExporterPlanner.pruneExcept(
              Stream.concat(
                      kept.keySet().stream(),
                      keepFixed ? Stream.of(ExporterState.FIXED_NAME) : Stream.empty())
                  .collect(toSet()),
              at.stack()));
    }
    return steps;
  }

  private boolean sameCsv(ConfigMap wanted) {
    return InstallState.like(wanted, at.stack().live())
        .filter(
            live ->
                Objects.equals(
                    live.getData().get(MetricsCsv.KEY), wanted.getData().get(MetricsCsv.KEY)))
        .isPresent();
  }

  private void keep(Revision revision) {
    kept.put(revision.name(), revision);
  }

  private void writeKept(FieldTakeover withLedger) {
    kept.values()
        .forEach(revision -> steps.add(new Step.Ensure(history.hashedMap(revision, withLedger))));
  }
}
