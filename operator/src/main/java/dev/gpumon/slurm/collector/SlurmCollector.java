package dev.gpumon.slurm.collector;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import io.prometheus.client.Collector;
import io.prometheus.client.Collector.MetricFamilySamples;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Polls each source when it is told to, and serves the result of the last poll to Prometheus. A
 * failed poll of Slurm gives no figures at all, so that it never looks like an empty queue.
 *
 * <p>One thread calls {@link #poll}. Any thread may call the other methods.
 */
public final class SlurmCollector extends Collector {
  private static final int MAX_WARNINGS = 20;

  private final List<Poller> pollers;
  private final Consumer<String> log;
  private volatile List<MetricFamilySamples> families = List.of();
  private volatile boolean succeeded;
  private Set<String> lastMessages = Set.of();

  /** {@code log} is told of each error and warning once, in the poll in which it begins. */
  public SlurmCollector(List<Poller> pollers, Consumer<String> log) {
    this.pollers = pollers;
    this.log = log;
  }

  public void poll(Instant now) {
    var out = new Series();
    Set<String> errors = new TreeSet<>();
    Set<String> warnings = new TreeSet<>();
    Consumer<String> warn =
        warning -> {
          if (warnings.size() < MAX_WARNINGS) {
            warnings.add(warning);
          }
        };
    for (Poller poller : pollers) {
      try {
        poller.poll(now, out, warn);
        out.set(Metric.SLURM_SOURCE_UP, List.of(poller.name()), 1);
      } catch (IOException | RuntimeException e) {
        out.set(Metric.SLURM_SOURCE_UP, List.of(poller.name()), 0);
        String cause = requireNonNullElse(e.getMessage(), Text.cause(e));
        errors.add("the poll of " + poller.name() + " failed: " + cause);
      }
    }
    logNew(errors, warnings);
    families = out.families();
    succeeded = errors.isEmpty();
  }

  private void logNew(Set<String> errors, Set<String> warnings) {
    Set<String> messages = new TreeSet<>(errors);
    messages.addAll(warnings);
    messages.stream().filter(message -> !lastMessages.contains(message)).forEach(log);
    lastMessages = messages;
  }

  /** Whether the last poll of every source succeeded. */
  public boolean succeeded() {
    return succeeded;
  }

  @Override
  public List<MetricFamilySamples> collect() {
    return families;
  }
}
