package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.base.Text;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Step;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * How far the exporter's pods are with the ConfigMap that the ClusterPolicy names.
 *
 * @param nodes how each node fares on it
 * @param sickNodes those whose trouble cannot be the next content's doing, nor that of an unproven
 *     one of ours
 */
record Rollout(
    ExporterPods exporter,
    RevisionHistory history,
    String configMap,
    Map<String, NodeRolloutState> nodes,
    Set<String> sickNodes,
    PodHealth health) {
  static final String CONDITION = "ExporterRolledOut";
  private static final int MOST_AT_ONCE = 5;

  static Rollout of(ExporterState stack, RevisionHistory history, String configMap) {
    Map<String, NodeRolloutState> nodes = new HashMap<>();
    Set<String> sick = new TreeSet<>();
    stack
        .exporter()
        .byNode()
        .forEach(
            (node, pod) -> {
              boolean served =
                  Optional.ofNullable(stack.witnesses().on(node).scrape())
                      .map(ExporterScrape::lastServed)
                      .filter(
                          last ->
                              history.runs(
                                  last.configMap(),
                                  PhaseAnnotations.time(last.podCreated()),
                                  configMap))
                      .isPresent();
              NodeRolloutState standing =
                  NodeRolloutState.of(pod, stack.witnesses(), served, stack.podHealth());
              boolean current = history.runs(pod, configMap);
              nodes.put(node, current ? standing : standing.outdated());
              boolean ourDoing =
                  !(current && served)
                      && history
                          .behind(pod.configMap())
                          .map(Revision::phase)
                          .filter(
                              phase ->
                                  phase.goodSince().isEmpty() && !phase.excused().contains(node))
                          .isPresent();
              if (standing.kind().troubled() && !ourDoing) {
                sick.add(node);
              }
            });
    // A node with no pod served nothing either. Where none has one, the stack is just being
    // installed.
    if (nodes.values().stream().anyMatch(node -> node.kind().works())) {
      stack
          .witnesses()
          .byNode()
          .forEach(
              (node, witness) -> {
                if (!nodes.containsKey(node) && witness.missesItsExporter()) {
                  sick.add(node);
                }
              });
    }
    return new Rollout(
        stack.exporter(),
        history,
        configMap,
        nodes,
        sick.stream().limit(PhaseAnnotations.MOST_EXCUSED).collect(toSet()),
        stack.podHealth());
  }

  boolean complete() {
    return exporter.caughtUp() && nodes.size() >= exporter.desired();
  }

  int ready() {
    return (int)
        exporter.pods().stream().filter(pod -> pod.ready() && history.runs(pod, configMap)).count();
  }

  /**
   * Where Kubernetes will not restart the pods, we do: a few at a time, and those that are down
   * first.
   */
  List<Step> restarts() {
    // Creation times are in whole seconds, so a pod made in the second of a change counts as old.
    if (!exporter.nextConfigMap().equals(configMap)
        || !exporter.caughtUp()
        || !health.now().isAfter(history.fixedChangedAt().plusSeconds(1))) {
      return List.of();
    }
    Optional<Phase> phase = history.behind(configMap).map(Revision::phase);
    Set<String> excused = phase.map(Phase::excused).orElse(Set.of());
    boolean onTrial = phase.filter(each -> each.goodSince().isEmpty()).isPresent();
    List<ExporterPod> outdated =
        exporter.pods().stream()
            .filter(this::oursToRestart)
            .sorted(Comparator.comparing(ExporterPod::ready).thenComparing(ExporterPod::node))
            .toList();
    long busy =
        Math.max(0, exporter.desired() - exporter.pods().size())
            + exporter.pods().stream()
                .filter(
                    pod ->
                        pod.deleted() != null
                            ? !health.isUnhealthy(pod)
                            : history.runs(pod, configMap)
                                && !isDone(pod, onTrial)
                                && !excused.contains(pod.node()))
                .count();
    long down = outdated.stream().filter(pod -> !pod.ready()).count();
    long room = Math.min(MOST_AT_ONCE, Math.max(1, exporter.desired() / 10)) - busy;
    return outdated.stream()
        .limit(Math.max(Math.min(down, MOST_AT_ONCE), room))
        .<Step>map(
            pod ->
                new Step.Delete(
                    new PodBuilder()
                        .withNewMetadata()
                        .withNamespace(pod.namespace())
                        .withName(pod.name())
                        .endMetadata()
                        .build()))
        .toList();
  }

  /** A content on trial goes to the next node only once it has served on this one. */
  private boolean isDone(ExporterPod pod, boolean onTrial) {
    NodeRolloutState standing = nodes.get(pod.node());
    return standing != null
        && (onTrial ? standing.served() || standing.kind().works() : health.isStable(pod));
  }

  /** Whether the passing of time alone may call for a restart. */
  boolean waiting() {
    return exporter.pods().stream().anyMatch(this::oursToRestart);
  }

  private boolean oursToRestart(ExporterPod pod) {
    return pod.deleted() == null
        && !history.runs(pod, configMap)
        && (pod.configMap().equals(configMap)
            || (exporter.onDelete()
                && (ExporterState.isOurs(configMap) || ExporterState.isOurs(pod.configMap()))));
  }

  /** {@code phase} is that of the content. */
  ConditionUpdate finding(@Nullable Phase phase) {
    int desired = exporter.desired();
    if (desired == 0) {
      return new ConditionUpdate(
          CONDITION, null, "NoExporterPods", "The GPU Operator runs no exporter pod.");
    }
    Optional<String> override = DaemonSetOverrides.ofFile(exporter);
    if (override.isPresent()) {
      return new ConditionUpdate(
          CONDITION,
          false,
          "Overridden",
          "The exporter ignores our metrics because of "
              + override.get()
              + ". Remove it from spec.dcgmExporter.");
    }
    int ready = ready();
    List<String> sick =
        exporter.pods().stream()
            .filter(pod -> health.isUnhealthy(pod))
            .map(ExporterPod::node)
            .sorted()
            .toList();
    boolean done = ready >= desired && phase != null && phase.goodSince().isPresent();
    String remark = "";
    if (ready < desired) {
      remark =
          sick.isEmpty()
              ? ""
              : " The exporter is unwell on " + Text.some(sick) + ", which can hold up the rest.";
    } else if (!done) {
      remark = " Their scrapes are awaited.";
    } else if (phase instanceof Phase.Unverified) {
      remark = " Agents have not verified them all: see " + ServingCondition.CONDITION + ".";
    }
    return new ConditionUpdate(
        CONDITION,
        done,
        done ? "Complete" : "InProgress",
        ready + " of " + desired + " exporter pods are Ready on " + configMap + "." + remark);
  }
}
