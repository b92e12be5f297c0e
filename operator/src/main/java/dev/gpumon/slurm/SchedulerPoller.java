package dev.gpumon.slurm;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.Series;
import dev.gpumon.support.Text;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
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
  public void poll(Instant now, Series out) throws IOException {
    var fresh = new Series();
    var jobs = new JobCounts(fresh);
    client.each("jobs", jobs::add);
    Stream.of("up", "down")
        .forEach(state -> fresh.set(Metric.SLURM_NODE_STATES, List.of(state), 0));
    Stream.of("cpu", "gpu").forEach(kind -> fresh.set(Metric.SLURM_FREE_NODES, List.of(kind), 0));
    Stream.of(Metric.SLURM_NODES, Metric.SLURM_CPUS_UP, Metric.SLURM_GPUS_UP)
        .forEach(metric -> fresh.set(metric, List.of(), 0));
    client.each("nodes", node -> node(node, fresh));
    countEndings(jobs.finish(), fresh);
    client.shares().ifPresent(shares -> shares(shares, fresh));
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
  private static void node(JsonNode node, Series out) {
    List<String> states = Notation.states(node.path("state"), node.path("state_flags"));
    boolean up =
        states.stream().anyMatch(UP::contains) && states.stream().noneMatch(DOWN::contains);
    int gpus = Notation.gpus(node.path("gres").asText(""));
    out.add(Metric.SLURM_NODES, List.of(), 1, ANY);
    out.add(Metric.SLURM_NODE_STATES, List.of(up ? "up" : "down"), 1, ANY);
    if (up) {
      out.add(Metric.SLURM_CPUS_UP, List.of(), node.path("cpus").asInt(), ANY);
      out.add(Metric.SLURM_GPUS_UP, List.of(), gpus, ANY);
      out.add(
          Metric.SLURM_FREE_NODES,
          List.of(gpus > 0 ? "gpu" : "cpu"),
          states.contains("IDLE") && states.stream().noneMatch(SPOKEN_FOR::contains) ? 1 : 0,
          ANY);
    }
    if (gpus > 0) {
      out.set(
          Metric.SLURM_NODE_GPUS,
          List.of(Text.printable(node.path("name").asText(), 253)),
          Notation.gpus(node.path("gres_used").asText("")));
    }
  }

  /**
   * Slurm has no share of GPU use, so it is each account's use against that of those at the top.
   */
  private static void shares(JsonNode shares, Series out) {
    List<JsonNode> accounts =
        shares
            .valueStream()
            .filter(
                share ->
                    !Notation.states(share.path("type")).contains("USER")
                        && !share.path("name").asText().equals("root"))
            .toList();
    double total =
        accounts.stream()
            .filter(share -> share.path("parent").asText().equals("root"))
            .mapToDouble(SchedulerPoller::gpuUse)
            .sum();
    for (JsonNode share : accounts) {
      List<String> account = List.of(Text.printable(share.path("name").asText(), 100));
      out.set(Metric.SLURM_CPU_SHARE, account, Notation.number(share.path("effective_usage")));
      out.set(Metric.SLURM_GPU_SHARE, account, total > 0 ? gpuUse(share) / total : Double.NaN);
    }
  }

  private static double gpuUse(JsonNode share) {
    return share
        .at("/tres/usage")
        .valueStream()
        .filter(use -> use.path("name").asText().equals("gres/gpu"))
        .mapToDouble(use -> Notation.number(use.path("value")))
        .filter(Double::isFinite)
        .sum();
  }
}
