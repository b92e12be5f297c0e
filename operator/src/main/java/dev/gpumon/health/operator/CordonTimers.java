package dev.gpumon.health.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Keeps a cordon from flapping: it delays both a repeated cordon and an uncordon. A new operator
 * starts its timers again, which can only make an uncordon later. Thread-safe.
 */
public final class CordonTimers {
  /** Another program may uncordon a node as fast as we cordon it. */
  private final Duration cordonInterval;

  private final Map<String, Instant> cordonedAt = new HashMap<>();
  private final Map<String, Instant> healthySince = new HashMap<>();

  public CordonTimers(Duration cordonInterval) {
    this.cordonInterval = cordonInterval;
  }

  synchronized void recordCordon(String node, Instant now) {
    cordonedAt.put(node, now);
    healthySince.remove(node);
  }

  /**
   * Returns the health with {@link NodeGpuHealth#tooSoon} set. Call it for each node in each pass:
   * a pass in which a node is not healthy restarts its wait for the uncordon.
   */
  synchronized NodeGpuHealth applyTo(
      NodeFacts node, NodeGpuHealth health, Duration uncordonAfter, Instant now) {
    if (health.isHealthy() && node.marks().cordon() == NodeMarks.Cordon.OURS) {
      Instant since = healthySince.computeIfAbsent(node.name(), unused -> now);
      return health.withTooSoon(now.isBefore(since.plus(uncordonAfter)));
    }
    healthySince.remove(node.name());
    Instant last = cordonedAt.get(node.name());
    boolean justCordoned =
        last != null && Duration.between(last, now).abs().compareTo(cordonInterval) < 0;
    // The watch may not show our last cordon yet, and that one must not be lifted early either.
    return health.withTooSoon(health.isHealthy() || justCordoned);
  }

  synchronized void forgetAllBut(List<NodeFacts> nodes) {
    Set<String> names = nodes.stream().map(NodeFacts::name).collect(toSet());
    cordonedAt.keySet().retainAll(names);
    healthySince.keySet().retainAll(names);
  }
}
