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
 * Serves the last poll. A source that failed has no figures, so it never looks like an empty queue.
 */
public final class SlurmCollector extends Collector {
  private static final int MOST_NOTES = 20;

  private final List<Poller> pollers;
  private final Consumer<String> complain;
  private volatile List<MetricFamilySamples> families = List.of();
  private volatile boolean succeeded;
  private Set<String> problems = Set.of();

  /** {@code complain} hears of each problem once, when it begins. */
  public SlurmCollector(List<Poller> pollers, Consumer<String> complain) {
    this.pollers = pollers;
    this.complain = complain;
  }

  public void poll(Instant now) {
    var out = new Series();
    Set<String> found = new TreeSet<>();
    Set<String> notes = new TreeSet<>();
    for (Poller poller : pollers) {
      try {
        poller.poll(
            now,
            out,
            note -> {
              if (notes.size() < MOST_NOTES) {
                notes.add(note);
              }
            });
        out.set(Metric.SLURM_SOURCE_UP, List.of(poller.name()), 1);
      } catch (IOException | RuntimeException e) {
        out.set(Metric.SLURM_SOURCE_UP, List.of(poller.name()), 0);
        found.add(
            "the poll of "
                + poller.name()
                + " failed: "
                + requireNonNullElse(e.getMessage(), Text.cause(e)));
      }
    }
    boolean whole = found.isEmpty();
    found.addAll(notes);
    found.stream().filter(problem -> !problems.contains(problem)).forEach(complain);
    problems = found;
    families = out.families();
    succeeded = whole;
  }

  public boolean succeeded() {
    return succeeded;
  }

  @Override
  public List<MetricFamilySamples> collect() {
    return families;
  }
}
