package dev.gpumon.slurm.collector;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Jobs, nodes and shares from slurmrestd. */
public final class SchedulerPoller implements Poller {
  private static final double ANY = Double.POSITIVE_INFINITY;
  private static final Set<String> DOWN =
      Set.of(
          "DOWN",
          "DRAIN",
          "DRAINED",
          "DRAINING",
          "FAIL",
          "FAILING",
          "FUTURE",
          "INVAL",
          "INVALID",
          "INVALID_REG",
          "MAINT",
          "MAINTENANCE",
          "POWERED_DOWN",
          "POWERING_DOWN",
          "UNKNOWN",
          "NOT_RESPONDING");
  private static final Set<String> UP = Set.of("IDLE", "MIXED", "COMPLETING", "ALLOCATED");
  private static final Set<String> SPOKEN_FOR = Set.of("COMPLETING", "RESERVED", "PLANNED");

  private final RestClient client;
  private final Map<String, Long> endings = new TreeMap<>(Map.of("COMPLETED", 0L, "FAILED", 0L));
  private @Nullable Set<Long> endedBefore;

  public SchedulerPoller(RestClient client) {
    this.client = client;
  }

  @Override
  public String name() {
    return "slurmrestd";
  }

  @Override
  public void poll(Instant now, Series out, Consumer<String> note) throws IOException {
    var fresh = new Series();
    var jobs = new JobCounts(fresh, note);
    client.each("jobs", jobs::add);
    Stream.of("up", "down")
        .forEach(state -> fresh.set(Metric.SLURM_NODE_STATES, List.of(state), 0));
    Stream.of("cpu", "gpu").forEach(kind -> fresh.set(Metric.SLURM_FREE_NODES, List.of(kind), 0));
    Stream.of(Metric.SLURM_NODES, Metric.SLURM_CPUS_UP, Metric.SLURM_GPUS_UP)
        .forEach(metric -> fresh.set(metric, List.of(), 0));
    Map<String, Gres> nodes = new HashMap<>();
    client.each("nodes", node -> node(node, nodes, fresh, note));
    countEndings(jobs.finish(nodes), fresh);
    try {
      if (jobs.cut()) {
        fresh.set(Metric.SLURM_PENDING, List.of(), client.pendingJobs());
      }
    } catch (IOException e) {
      note.accept(
          "pending jobs are not counted, since an array's list is cut and diag failed: "
              + e.getMessage());
    }
    try {
      var shares = new Shares();
      client.shares(shares::add);
      shares.write(fresh);
    } catch (IOException e) {
      note.accept("there are no shares: " + e.getMessage());
    }
    out.addAll(fresh);
  }

  /**
   * Slurm lists a job for five minutes after its end, so each is seen and counted once. Its own
   * totals take a job that exits with an error for completed.
   */
  private void countEndings(Map<Long, String> ended, Series out) {
    Set<Long> before = requireNonNullElse(endedBefore, ended.keySet());
    ended.forEach((id, state) -> endings.merge(state, before.contains(id) ? 0L : 1L, Long::sum));
    endedBefore = ended.keySet();
    endings.forEach(
        (state, count) ->
            out.set(Metric.SLURM_ENDED, List.of(state.toLowerCase(Locale.ROOT)), (double) count));
  }

  /** A drained node still calls its CPUs idle, so only its state counts. */
  private static void node(
      JsonNode node, Map<String, Gres> nodes, Series out, Consumer<String> note) {
    List<String> states = SlurmSyntax.states(node.path("state"), node.path("state_flags"));
    boolean up =
        states.stream().anyMatch(UP::contains) && states.stream().noneMatch(DOWN::contains);
    String name = Text.printable(node.path("name").asText(), 253);
    Gres has = Gres.read(node.path("gres").asText(""), "node " + name, note);
    nodes.put(name, has);
    double gpus = has.gpus();
    out.add(Metric.SLURM_NODES, List.of(), 1, ANY);
    out.add(Metric.SLURM_NODE_STATES, List.of(up ? "up" : "down"), 1, ANY);
    if (up) {
      out.add(Metric.SLURM_CPUS_UP, List.of(), node.path("cpus").asInt(), ANY);
      out.add(Metric.SLURM_GPUS_UP, List.of(), gpus, ANY);
      if (states.contains("IDLE") && states.stream().noneMatch(SPOKEN_FOR::contains)) {
        // Either count is unknown where the node's kind is.
        out.add(Metric.SLURM_FREE_NODES, List.of("gpu"), Math.signum(gpus), ANY);
        out.add(Metric.SLURM_FREE_NODES, List.of("cpu"), 1 - Math.signum(gpus), ANY);
      }
    }
    if (gpus > 0) {
      out.set(
          Metric.SLURM_NODE_GPUS,
          List.of(name),
          Gres.read(node.path("gres_used").asText(""), "node " + name, note).gpus());
    }
  }
}
