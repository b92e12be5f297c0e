package dev.gpumon.agent.health;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.agent.gpu.Sysfs;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.api.AgentConfig;
import dev.gpumon.api.CheckResult;
import dev.gpumon.api.HealthSpec;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.api.XidRecord;
import dev.gpumon.support.Text;
import dev.gpumon.support.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * Runs the node's checks beside the poll loop, which never waits for one. A check that hangs is
 * reported, and is not started again until it returns. For one thread.
 */
public final class Health {
  private static final int POLLS_BETWEEN = 6;
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

  /** The latest outcomes of each enabled check that has run, and the XIDs so far. */
  public record State(
      Map<HealthSpec.Check, List<Outcome>> outcomes, List<XidRecord> xids, boolean maintenance) {
    /** One for each check: its worst outcome. */
    public List<CheckResult> summary() {
      List<CheckResult> results = new ArrayList<>();
      outcomes.forEach(
          (check, all) -> {
            CheckResult.Result worst = Collections.max(all.stream().map(Outcome::result).toList());
            boolean alike =
                all.stream().map(Outcome::reason).distinct().count() == 1
                    && worst != CheckResult.Result.FAIL;
            results.add(
                new CheckResult(
                    check.name(),
                    worst,
                    Text.printable(
                        Text.some(
                            all.stream()
                                .filter(each -> each.result() == worst)
                                .map(
                                    each ->
                                        (alike || each.target().isEmpty()
                                                ? ""
                                                : each.target() + ": ")
                                            + each.reason())
                                .distinct()
                                .toList()),
                        500)));
          });
      return results;
    }
  }

  private record Run(CompletableFuture<List<Outcome>> outcomes, Instant started) {}

  private final List<NodeCheck> checks;
  private final KernelEvents kernel;
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("check"));
  private final Map<HealthSpec.Check, Run> runs = new EnumMap<>(HealthSpec.Check.class);
  private final Map<HealthSpec.Check, List<Outcome>> latest = new EnumMap<>(HealthSpec.Check.class);
  private State state = new State(Map.of(), List.of(), false);
  private int polls;

  public Health(List<NodeCheck> checks, KernelEvents kernel) {
    this.checks = checks;
    this.kernel = kernel;
  }

  /** Every check, for the node whose root is mounted here. */
  public static Health of(Path root, Path proc, @Nullable Path smartctl, boolean privileged) {
    var kernel =
        new KernelEvents(
            new KernelLog(root.resolve("dev/kmsg"), proc),
            Sysfs.text(proc.resolve("sys/kernel/random/boot_id")));
    List<NodeCheck> checks = new ArrayList<>(new GpuChecks(root.resolve("sys")).all());
    List<NodeCheck> ofHost = new ArrayList<>(kernel.checks());
    ofHost.addAll(
        List.of(
            Smart.check(root, smartctl),
            BeeGfs.check(root, proc, mount -> mount.toFile().getTotalSpace()),
            Logins.check(root, proc)));
    // It would otherwise judge its own container's files, and pass.
    ofHost.forEach(
        check ->
            checks.add(
                privileged
                    ? check
                    : NodeCheck.inMemory(
                        check.name(),
                        input -> List.of(Outcome.unknown("", "the agent runs unprivileged")))));
    return new Health(checks, kernel);
  }

  public void restore(NodeStatus report) {
    kernel.restore(requireNonNullElse(report.xids(), List.of()));
  }

  /** The same object for as long as nothing has changed. */
  public State advance(NodeView view, boolean maintenance, AgentConfig config) {
    List<XidRecord> xids = kernel.advance(view, config.health());
    boolean due =
        polls++ % POLLS_BETWEEN == 0
            || config.interval().compareTo(LONGEST_PAUSE.dividedBy(POLLS_BETWEEN)) > 0
            || maintenance != state.maintenance();
    var input = new NodeCheck.Input(view, maintenance, config.health());
    for (NodeCheck check : checks) {
      if (config.health().disabled().contains(check.name())) {
        latest.remove(check.name());
      } else {
        advance(check, input, due);
      }
    }
    if (!latest.equals(state.outcomes())
        || !xids.equals(state.xids())
        || maintenance != state.maintenance()) {
      state = new State(new EnumMap<>(latest), xids, maintenance);
    }
    return state;
  }

  private void advance(NodeCheck check, NodeCheck.Input input, boolean due) {
    Instant now = input.view().time();
    Run run = runs.get(check.name());
    if (run != null && !run.outcomes().isDone()) {
      if (now.isAfter(run.started().plus(check.timeout()))) {
        latest.put(check.name(), List.of(check.overdue()));
      }
      return;
    }
    if (run != null) {
      latest.put(check.name(), run.outcomes().join());
    }
    if (run == null || (due && !now.isBefore(run.started().plus(check.leastPause())))) {
      runs.put(
          check.name(),
          new Run(
              CompletableFuture.supplyAsync(
                      () -> check.run().apply(input),
                      check.timeout().isZero() ? Runnable::run : threads)
                  .exceptionally(failure -> List.of(Outcome.unknown("", Text.cause(failure)))),
              now));
    }
  }
}
