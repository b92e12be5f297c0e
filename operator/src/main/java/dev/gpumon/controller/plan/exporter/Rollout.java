package dev.gpumon.controller.plan.exporter;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.controller.observe.ExporterPod;
import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.plan.Step;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** How far the exporter's pods are with the ConfigMap that the ClusterPolicy names. */
record Rollout(ExporterPods exporter, History history, String configMap, Instant now) {
  static final String CONDITION = "ExporterRolledOut";
  private static final int MOST_AT_ONCE = 5;

  /** So many names fit in an annotation. */
  private static final int MOST_SICK = 500;

  List<ExporterPod> updated() {
    return exporter.pods().stream().filter(pod -> history.runs(pod, configMap)).toList();
  }

  int ready() {
    return (int) updated().stream().filter(ExporterPod::ready).count();
  }

  /** Passes or fails a content that is on trial, or leaves it so. There is no deadline. */
  Revision judge(Revision running, String attempt) {
    if (!running.onTrial() || Overrides.ofFile(exporter).isPresent()) {
      return running;
    }
    Optional<ExporterPod> crashed =
        updated().stream()
            .filter(pod -> pod.crashing(now) && !running.sickBefore().contains(pod.node()))
            .min(Comparator.comparing(ExporterPod::node));
    if (crashed.isPresent()) {
      return running.failed(
          attempt,
          "the exporter crashed on node "
              + crashed.get().node()
              + " ("
              + crashed.get().lastExit()
              + ")");
    }
    Set<String> done =
        updated().stream().filter(pod -> pod.settled(now)).map(ExporterPod::node).collect(toSet());
    boolean allTried =
        exporter.pods().size() >= exporter.desired()
            && exporter.pods().stream()
                .allMatch(
                    pod -> done.contains(pod.node()) || running.sickBefore().contains(pod.node()));
    return allTried && !done.isEmpty() && exporter.caughtUp() ? running.passed(now) : running;
  }

  /**
   * The nodes whose trouble cannot be the next content's doing, nor that of an unproven one of
   * ours.
   */
  Set<String> sickNodes() {
    return exporter.pods().stream()
        .filter(
            pod ->
                pod.sick(now)
                    && history
                        .behind(pod.configMap())
                        .filter(
                            content ->
                                content.rolledOutAt() == null
                                    && !content.sickBefore().contains(pod.node()))
                        .isEmpty())
        .map(ExporterPod::node)
        .filter(node -> !node.isEmpty())
        .sorted()
        .limit(MOST_SICK)
        .collect(toSet());
  }

  /**
   * Where Kubernetes will not restart the pods, we do: a few at a time, and those that are down
   * first.
   */
  List<Step> restarts() {
    // Creation times are in whole seconds, so a pod made in the second of a change counts as old.
    if (!exporter.nextConfigMap().equals(configMap)
        || !exporter.caughtUp()
        || !now.isAfter(history.fixedChangedAt().plusSeconds(1))) {
      return List.of();
    }
    Set<String> excused = history.behind(configMap).map(Revision::sickBefore).orElse(Set.of());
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
                            ? !pod.sick(now)
                            : history.runs(pod, configMap)
                                && !pod.settled(now)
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

  /** Whether the passing of time alone may call for a write. */
  boolean waiting() {
    return exporter.pods().stream().anyMatch(this::oursToRestart)
        || (!updated().isEmpty()
            && history.behind(configMap).filter(Revision::onTrial).isPresent());
  }

  private boolean oursToRestart(ExporterPod pod) {
    return pod.deleted() == null
        && !history.runs(pod, configMap)
        && (pod.configMap().equals(configMap)
            || (exporter.onDelete() && (Stack.isOurs(configMap) || Stack.isOurs(pod.configMap()))));
  }

  Finding finding() {
    int desired = exporter.desired();
    if (desired == 0) {
      return new Finding(
          CONDITION, null, "NoExporterPods", "The GPU Operator runs no exporter pod.");
    }
    Optional<String> override = Overrides.ofFile(exporter);
    if (override.isPresent()) {
      return new Finding(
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
            .filter(pod -> pod.sick(now))
            .map(ExporterPod::node)
            .sorted()
            .toList();
    return new Finding(
        CONDITION,
        ready >= desired,
        ready >= desired ? "Complete" : "InProgress",
        ready
            + " of "
            + desired
            + " exporter pods are Ready on "
            + configMap
            + "."
            + (ready >= desired || sick.isEmpty()
                ? ""
                : " The exporter is unwell on "
                    + Text.some(sick)
                    + ", which can hold up the rest."));
  }
}
