package dev.gpumon.controller.node;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.IllegalProcess;
import dev.gpumon.controller.apply.Events;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Raises one Event for each finding: on its pod, or else on the resource. For one thread, but for
 * {@link #forget}.
 */
final class Announcer {
  /** What one node has been through. */
  private static final class Memory {
    final Set<String> announced = new HashSet<>();

    /**
     * Findings up to this time, by the node's own clock, were there before us or have had to wait.
     */
    String backlog = "";
  }

  /** Raises an Event, as {@link Events#warnOnce} does. */
  interface Sink {
    Events.Fate warnOnce(ObjectReference subject, String key, String reason, String message);
  }

  private final Sink events;
  private final Allowance allowance;
  private final Map<String, Memory> nodes = new ConcurrentHashMap<>();

  Announcer(Sink events, Allowance allowance) {
    this.events = events;
    this.allowance = allowance;
  }

  /** Says that these findings were there when the operator started. */
  void inherit(String node, List<IllegalProcess> findings) {
    if (!findings.isEmpty()) {
      memory(node).backlog =
          findings.stream()
              .map(IllegalProcess::firstSeen)
              .max(Comparator.naturalOrder())
              .orElseThrow();
    }
  }

  /** Returns how long to wait, if some are left over. Throws if a write fails. */
  Optional<Duration> announce(
      String node, List<IllegalProcess> findings, ObjectReference resource) {
    Memory memory = memory(node);
    memory.announced.retainAll(
        findings.stream().map(finding -> key(node, finding)).collect(toSet()));
    String backlog = memory.backlog;
    boolean leftOver = false;
    for (IllegalProcess finding : findings) {
      String key = key(node, finding);
      boolean old = finding.firstSeen().compareTo(backlog) <= 0;
      if (memory.announced.contains(key)) {
        continue;
      }
      if (!allowance.has(old)) {
        leftOver = true;
        memory.backlog = Collections.max(List.of(memory.backlog, finding.firstSeen()));
        continue;
      }
      String message = finding.reason() + " on node " + node + ": " + finding.sentence();
      // One that a predecessor raised costs nothing.
      if (events.warnOnce(subject(finding, resource), key, "IllegalGpuProcess", message)
          == Events.Fate.CREATED) {
        allowance.spend(old);
      }
      memory.announced.add(key);
    }
    return leftOver ? Optional.of(allowance.untilRenewed()) : Optional.empty();
  }

  void forget(String node) {
    nodes.remove(node);
  }

  private Memory memory(String node) {
    return nodes.computeIfAbsent(node, unused -> new Memory());
  }

  private static String key(String node, IllegalProcess finding) {
    return node + "/" + finding.id() + "/" + finding.firstSeen();
  }

  private static ObjectReference subject(IllegalProcess finding, ObjectReference resource) {
    return finding.pod() == null
        ? resource
        : new ObjectReferenceBuilder()
            .withApiVersion("v1")
            .withKind("Pod")
            .withNamespace(finding.namespace())
            .withName(finding.pod())
            .withUid(finding.podUid())
            .build();
  }
}
