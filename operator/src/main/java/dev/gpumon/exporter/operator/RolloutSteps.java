package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Turns a {@link RevisionChoice} into writes. The operator may stop after any one of them, so their
 * order matters: what must be remembered is stored before the write that relies on it.
 */
final class RolloutSteps {
  private final RolloutContext context;
  private final RevisionHistory history;
  private final FieldTakeover takeover;
  private final List<Step> steps = new ArrayList<>();

  /** The revisions whose ConfigMaps are written and not deleted, by name, in their new phases. */
  private final Map<String, Revision> kept = new LinkedHashMap<>();

  private RolloutSteps(RolloutContext context) {
    this.context = context;
    this.history = context.history();
    this.takeover = context.takeover();
  }

  /** Puts the ClusterPolicy's field back, and deletes our ConfigMaps once they are unused. */
  static List<Step> release(RolloutContext context) {
    var writes = new RolloutSteps(context);
    writes.releaseField();
    return writes.finish(/* keepFixedMap= */ false);
  }

  /**
   * Deploys the target by pointing the ClusterPolicy at the target's own ConfigMap.
   *
   * @param mayWriteField false in a conflict; the ConfigMaps are written all the same
   */
  static List<Step> throughPolicyField(
      RolloutContext context, RevisionChoice choice, boolean mayWriteField) {
    var writes = new RolloutSteps(context);
    FieldTakeover takeover = context.takeover();
    writes.keepHistory(choice);
    Revision target = choice.target();
    if (target != null) {
      writes.keep(target);
      writes.storeKept(takeover);
      if (mayWriteField && choice.deploy() && !context.configMap().equals(target.name())) {
        writes.pointFieldAt(target);
      }
    } else if (!choice.failed().isEmpty()) {
      // Every candidate has failed, so the exporter goes back to what it ran before us.
      writes.storeKept(takeover.withNothingOverwritten());
      writes.releaseField();
    }
    // The fixed ConfigMap must stay if it is the value that we would put back.
    return writes.finish(MetricsConfigMaps.FIXED_NAME.equals(takeover.original()));
  }

  /** Deploys the target by copying it into the fixed ConfigMap, which the user names. */
  static List<Step> throughFixedMap(RolloutContext context, RevisionChoice choice) {
    var writes = new RolloutSteps(context);
    writes.keepHistory(choice);
    Revision target = choice.target();
    boolean inUse = context.namesFixedMap();
    if (target != null && inUse) {
      writes.keep(target);
    }
    writes.storeKept(context.takeover().withNothingOverwritten());
    // A target that must still wait is written only where that changes nothing for the exporter.
    if (target != null && (choice.deploy() || !inUse || context.history().fixedMapHolds(target))) {
      writes.steps.add(new Step.Ensure(context.history().fixedMap(target, context.state().now())));
    }
    // The mode was Managed before.
    if (context.policy().ownedByUs()) {
      writes.releaseField();
    }
    return writes.finish(/* keepFixedMap= */ true);
  }

  /**
   * Deletes our ConfigMaps that nothing names or mounts, except those in {@code keep}. It deletes
   * none until the DaemonSet has caught up with the ClusterPolicy, since a pod whose ConfigMap is
   * gone cannot start.
   */
  static List<Step> deleteUnused(ExporterState state, Set<String> keep) {
    ClusterPolicy policy = state.policy();
    ExporterPods exporter = state.exporter();
    String named = policy == null ? "" : requireNonNullElse(policy.configName(), "");
    boolean daemonSetIsBehind =
        policy != null && exporter.daemonSet() != null && !exporter.nextConfigMap().equals(named);
    if (daemonSetIsBehind || !exporter.caughtUp()) {
      return List.of();
    }
    List<Step> deletions = new ArrayList<>();
    for (ConfigMap map : state.live()) {
      String name = map.getMetadata().getName();
      if (!keep.contains(name) && !name.equals(named) && !exporter.needs(name)) {
        deletions.add(new Step.Delete(map));
      }
    }
    return deletions;
  }

  /** Keeps the deployed revision, those to roll back to, and those that must not be tried again. */
  private void keepHistory(RevisionChoice choice) {
    List<Revision> revisions = new ArrayList<>();
    context.deployed().ifPresent(revisions::add);
    revisions.addAll(context.fallbacks());
    revisions.addAll(choice.failed());
    revisions.stream().filter(Revision::isIntact).forEach(this::keep);
  }

  /** A later call for the same revision replaces its phase, and keeps its place in the order. */
  private void keep(Revision revision) {
    kept.put(revision.name(), revision);
  }

  private void storeKept(FieldTakeover withTakeover) {
    kept.values().forEach(revision -> store(revision, withTakeover));
  }

  private void store(Revision revision, FieldTakeover withTakeover) {
    steps.add(new Step.Ensure(history.hashedMap(revision, withTakeover)));
  }

  private void pointFieldAt(Revision target) {
    steps.add(context.field().pointAt(target.name()));
    // This is stored after the write. Stored before a write that fails, it would look like a
    // revert.
    if (!takeover.alreadyOverwritten()) {
      storeKept(takeover.afterOverwriting());
    }
  }

  private void releaseField() {
    if (context.policy().ownedByUs() || !takeover.overwritten().isEmpty()) {
      // Every ConfigMap has a copy of the takeover, so all are written. A revision's new phase is
      // stored even if its ConfigMap is about to fall out of use.
      for (Revision stored : history.revisions()) {
        store(kept.getOrDefault(stored.name(), stored), takeover.withNothingOverwritten());
      }
    }
    context.field().release(this::configMapExists).ifPresent(steps::add);
  }

  private boolean configMapExists(String name) {
    ExporterState state = context.state();
    return state.otherConfigMap(context.namespace(), name).isPresent()
        || state.live().stream().anyMatch(map -> map.getMetadata().getName().equals(name));
  }

  /**
   * Adds the restarts of pods and the deletions of ConfigMaps. A pass that changes what the
   * exporter should run gets neither, since what it has read is then out of date.
   */
  private List<Step> finish(boolean keepFixedMap) {
    if (steps.stream().allMatch(this::leavesCsvUnchanged)) {
      Set<String> keep = new HashSet<>(kept.keySet());
      if (keepFixedMap) {
        keep.add(MetricsConfigMaps.FIXED_NAME);
      }
      steps.addAll(new PodRestarts(context).steps());
      steps.addAll(deleteUnused(context.state(), keep));
    }
    return steps;
  }

  private boolean leavesCsvUnchanged(Step step) {
    return step instanceof Step.Ensure ensure
        && ensure.object() instanceof ConfigMap wanted
        && InstallState.like(wanted, context.state().live())
            .filter(live -> haveSameCsv(live, wanted))
            .isPresent();
  }

  private static boolean haveSameCsv(ConfigMap one, ConfigMap other) {
    return Objects.equals(one.getData().get(MetricsCsv.KEY), other.getData().get(MetricsCsv.KEY));
  }
}
