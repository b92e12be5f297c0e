package dev.gpumon.ledger.agent;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * The meter's figures as Prometheus counters, by namespace. They outlive the pods that they count.
 */
final class UsageCounters {

  private static final Duration KEPT = Duration.ofDays(1);

  /** {@code reason} is empty but for illegal time. */
  private record Key(String model, String namespace, String reason) {}

  private static final class Group {
    final double[] sums = new double[UsageFigure.COUNT];
    Instant lastGrown = Instant.MIN;
    boolean scraped;
  }

  private final Map<Key, Group> groups = new HashMap<>();
  private boolean powered;

  double[] sumsOf(String model, String namespace, String reason, Instant now) {
    var key = new Key(model, namespace, reason);
    Group group = groups.get(key);
    if (group == null) {
      groups.values().removeIf(each -> each.lastGrown.isBefore(now.minus(KEPT)));
      group = new Group();
      groups.put(key, group);
    }
    group.lastGrown = now;
    return group.sums;
  }

  /**
   * A new series is zero in its first scrape: increase() would never count the value that it starts
   * with.
   */
  void write(String node, Series out) {
    groups.forEach(
        (key, group) -> {
          List<String> labels = List.of(node, key.model(), key.namespace());
          double shown = group.scraped ? 1 : 0;
          group.scraped = true;
          if (!key.reason().isEmpty()) {
            out.set(
                Metric.ILLEGAL_SECONDS,
                Series.with(labels, key.reason()),
                shown * group.sums[UsageFigure.ILLEGAL.index()]);
            return;
          }
          for (UsageFigure state :
              EnumSet.range(
                  UsageFigure.USED,
                  key.namespace().isEmpty() ? UsageFigure.UNALLOCATED : UsageFigure.UNMEASURED)) {
            out.set(
                Metric.GPU_SECONDS,
                Series.with(labels, state.name().toLowerCase(Locale.ROOT)),
                shown * group.sums[state.index()]);
          }
          double joules = group.sums[UsageFigure.JOULES.index()];
          out.set(Metric.ENERGY, labels, powered ? shown * joules : Double.NaN);
        });
  }

  /** Some card has given a figure for its energy. Until then there is no such series. */
  void notePower() {
    powered = true;
  }
}
