package dev.gpumon.illegal.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.reconcile.EventBudget;
import dev.gpumon.reconcile.EventRecorder;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Raises each {@link PendingEvent} once, within an {@link EventBudget}. Not thread-safe. */
final class EventPublisher {
  private static final class NodeState {
    final Set<String> raisedKeys = new HashSet<>();

    /**
     * What began up to this time, by the node's own clock, is backlog: it was there before this
     * operator started, or it has had to wait for the budget.
     */
    String backlogUntil = "";
  }

  private final EventRecorder events;
  private final EventBudget budget;
  private final Map<String, NodeState> nodes = new HashMap<>();

  EventPublisher(EventRecorder events, EventBudget budget) {
    this.events = events;
    this.budget = budget;
  }

  /** Says that what began at these times was there when the operator started. */
  void markAsBacklog(String node, Stream<String> times) {
    times.max(Comparator.naturalOrder()).ifPresent(last -> state(node).backlogUntil = last);
  }

  /** Returns how long to wait, if some Events did not fit the budget. Throws if a write fails. */
  Optional<Duration> publish(String node, List<PendingEvent> pending) {
    NodeState state = state(node);
    state.raisedKeys.retainAll(pending.stream().map(PendingEvent::key).collect(toSet()));
    String backlogUntil = state.backlogUntil;
    boolean someWait = false;
    for (PendingEvent event : pending) {
      if (state.raisedKeys.contains(event.key())) {
        continue;
      }
      boolean backlog = event.since().compareTo(backlogUntil) <= 0;
      if (budget.hasRoom(backlog)) {
        raise(event, backlog);
        state.raisedKeys.add(event.key());
      } else {
        someWait = true;
        state.backlogUntil = Collections.max(List.of(state.backlogUntil, event.since()));
      }
    }
    return someWait ? Optional.of(budget.untilRenewed()) : Optional.empty();
  }

  void forget(String node) {
    nodes.remove(node);
  }

  /** An Event that an earlier operator has raised costs nothing. */
  private void raise(PendingEvent event, boolean backlog) {
    EventRecorder.Attempt attempt =
        events.raiseOnce(event.subject(), event.key(), event.reason(), event.message());
    if (attempt == EventRecorder.Attempt.CREATED) {
      budget.spend(backlog);
    }
  }

  private NodeState state(String node) {
    return nodes.computeIfAbsent(node, unused -> new NodeState());
  }
}
