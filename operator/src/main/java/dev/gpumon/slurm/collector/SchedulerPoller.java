package dev.gpumon.slurm.collector;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Polls slurmrestd for jobs, nodes and fair shares. The poll fails if the jobs or the nodes cannot
 * be read. Any other failure costs only its own series, and is a warning.
 */
public final class SchedulerPoller implements Poller {
  private final RestClient client;

  /** How many jobs have ended in each state since the collector started. */
  private final Map<String, Long> endedTotals =
      new TreeMap<>(Map.of("COMPLETED", 0L, "FAILED", 0L));

  /** The ids of the ended jobs that the last poll listed; null before the first poll. */
  private @Nullable Set<Long> endedBefore;

  public SchedulerPoller(RestClient client) {
    this.client = client;
  }

  @Override
  public String name() {
    return "slurmrestd";
  }

  @Override
  public void poll(Instant now, Series out, Consumer<String> warn) throws IOException {
    // Nothing goes to the caller until the end, since counts of half a list would be wrong.
    var series = new Series();
    var jobs = new JobCounts(series, warn);
    client.forEachJob(jobs::add);
    var nodes = new NodeCounts(series, warn);
    client.forEachNode(nodes::add);
    jobs.writeJobNodes(nodes.gresByNode());
    writeEndedTotals(jobs.endStates(), series);
    if (jobs.pendingUnknown()) {
      writePendingFromSlurm(series, warn);
    }
    writeShares(series, warn);
    out.addAll(series);
  }

  /**
   * Slurm lists a job for five minutes after its end, so we see each one, and count it once. We do
   * not use Slurm's own totals, which count a job that exits with an error as completed.
   */
  private void writeEndedTotals(Map<Long, String> endStates, Series out) {
    Set<Long> counted = requireNonNullElse(endedBefore, endStates.keySet());
    endStates.forEach(
        (id, state) -> endedTotals.merge(state, counted.contains(id) ? 0L : 1L, Long::sum));
    endedBefore = endStates.keySet();
    endedTotals.forEach(
        (state, count) ->
            out.set(Metric.SLURM_ENDED, List.of(state.toLowerCase(Locale.ROOT)), (double) count));
  }

  private void writePendingFromSlurm(Series out, Consumer<String> warn) {
    try {
      out.set(Metric.SLURM_PENDING, List.of(), client.pendingJobs());
    } catch (IOException e) {
      warn.accept(
          "pending jobs are not counted, since an array's list is cut and diag failed: "
              + e.getMessage());
    }
  }

  private void writeShares(Series out, Consumer<String> warn) {
    try {
      var shares = new Shares();
      client.forEachShare(shares::add);
      shares.write(out);
    } catch (IOException e) {
      warn.accept("there are no shares: " + e.getMessage());
    }
  }
}
