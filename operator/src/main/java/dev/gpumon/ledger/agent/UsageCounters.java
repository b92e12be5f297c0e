package dev.gpumon.ledger.agent;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The {@link Meter}'s figures as Prometheus counters, by model and namespace. A counter outlives
 * the pods that it counts. Not thread-safe.
 */
final class UsageCounters {

  /** A counter that has not grown for this long is dropped when a new one is made. */
  private static final Duration KEPT_FOR = Duration.ofDays(1);

  /** {@code reason} says why a process is illegal, and is empty for all other time. */
  private record Key(String model, String namespace, String reason) {}

  /** The counters that have the same labels. */
  private static final class Group {
    final UsageSums sums = new UsageSums();
    Instant lastGrown = Instant.MIN;
    boolean scraped;
  }

  private final Map<Key, Group> groups = new HashMap<>();
  private boolean energyKnown;

  /** Returns the sums for the caller to add to. */
  UsageSums sumsOf(String model, String namespace, String reason, Instant now) {
    var key = new Key(model, namespace, reason);
    Group group = groups.get(key);
    if (group == null) {
      groups.values().removeIf(each -> each.lastGrown.isBefore(now.minus(KEPT_FOR)));
      group = new Group();
      groups.put(key, group);
    }
    group.lastGrown = now;
    return group.sums;
  }

  /** Notes that a card has given a figure for its energy. Until then there is no energy series. */
  void noteEnergyKnown() {
    energyKnown = true;
  }

  void write(String node, Series out) {
    groups.forEach(
        (key, group) -> {
          // A new series is zero in its first scrape, because increase() never counts the value
          // that a series starts with.
          write(node, key, group.scraped ? group.sums : new UsageSums(), out);
          group.scraped = true;
        });
  }

  private void write(String node, Key key, UsageSums sums, Series out) {
    List<String> labels = List.of(node, key.model(), key.namespace());
    if (!key.reason().isEmpty()) {
      out.set(Metric.ILLEGAL_SECONDS, Series.with(labels, key.reason()), sums.illegal);
      return;
    }
    out.set(Metric.GPU_SECONDS, Series.with(labels, "used"), sums.used);
    out.set(Metric.GPU_SECONDS, Series.with(labels, "underused"), sums.underused);
    out.set(Metric.GPU_SECONDS, Series.with(labels, "idle"), sums.idle);
    out.set(Metric.GPU_SECONDS, Series.with(labels, "unmeasured"), sums.unmeasured);
    if (key.namespace().isEmpty()) {
      out.set(Metric.GPU_SECONDS, Series.with(labels, "unallocated"), sums.unallocated);
      out.set(Metric.GPU_SECONDS, Series.with(labels, "unavailable"), sums.unavailable);
    }
    out.set(Metric.ENERGY, labels, energyKnown ? sums.joules : Double.NaN);
  }
}
