package dev.gpumon.health.operator;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Keeps a cordon from flapping. A new operator starts its timers again, which only ever keeps a
 * node out for longer.
 */
public final class CordonTimers {
  /** Another program may uncordon a node as fast as we cordon it. */
  private final Duration cordonInterval;

  private final Map<String, Instant> cordonedAt = new HashMap<>();
  private final Map<String, Instant> healthySince = new HashMap<>();

  public CordonTimers(Duration cordonInterval) {
    this.cordonInterval = cordonInterval;
  }

  public synchronized void cordoned(String node, Instant now) {
    cordonedAt.put(node, now);
    healthySince.remove(node);
  }

  /**
   * Call it for each node in each pass: a pass in which a node is not healthy restarts its wait.
   */
  public synchronized NodeGpuHealth pace(
      NodeFacts node, NodeGpuHealth word, Duration uncordonAfter, Instant now) {
    boolean healthy = word.health() != null && word.health().is(true);
    if (healthy && node.marks().cordon() == NodeMarks.Cordon.OURS) {
      Instant since = healthySince.computeIfAbsent(node.name(), unused -> now);
      return new NodeGpuHealth(
          word.faults(), word.health(), now.isBefore(since.plus(uncordonAfter)));
    }
    healthySince.remove(node.name());
    Instant last = cordonedAt.get(node.name());
    // The watch may not show our last cordon yet, and that one must not be lifted early either.
    return new NodeGpuHealth(
        word.faults(),
        word.health(),
        healthy
            || (last != null && Duration.between(last, now).abs().compareTo(cordonInterval) < 0));
  }

  public synchronized void forgetAllBut(List<NodeFacts> nodes) {
    if (!cordonedAt.isEmpty() || !healthySince.isEmpty()) {
      Set<String> names = nodes.stream().map(NodeFacts::name).collect(Collectors.toSet());
      cordonedAt.keySet().retainAll(names);
      healthySince.keySet().retainAll(names);
    }
  }
}
