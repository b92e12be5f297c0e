package dev.gpumon.illegal.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.reconcile.Events;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Raises one Event for each notice, within an allowance. For one thread, but for {@link #forget}.
 */
final class EventPublisher {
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
  private final EventBudget allowance;
  private final Map<String, Memory> nodes = new ConcurrentHashMap<>();

  EventPublisher(Sink events, EventBudget allowance) {
    this.events = events;
    this.allowance = allowance;
  }

  /** Says that what began at these times was there when the operator started. */
  void inherit(String node, Stream<String> times) {
    times.max(Comparator.naturalOrder()).ifPresent(last -> memory(node).backlog = last);
  }

  /** Returns how long to wait, if some are left over. Throws if a write fails. */
  Optional<Duration> announce(String node, List<PendingEvent> notices) {
    Memory memory = memory(node);
    memory.announced.retainAll(notices.stream().map(PendingEvent::key).collect(toSet()));
    String backlog = memory.backlog;
    boolean leftOver = false;
    for (PendingEvent notice : notices) {
      String key = notice.key();
      boolean old = notice.since().compareTo(backlog) <= 0;
      if (memory.announced.contains(key)) {
        continue;
      }
      if (!allowance.has(old)) {
        leftOver = true;
        memory.backlog = Collections.max(List.of(memory.backlog, notice.since()));
        continue;
      }

      // One that a predecessor raised costs nothing.
      if (events.warnOnce(notice.subject(), key, notice.reason(), notice.message())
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
}
