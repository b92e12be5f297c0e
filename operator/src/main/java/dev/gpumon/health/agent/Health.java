package dev.gpumon.health.agent;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.health.agent.checks.BeeGfsCheck;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.checks.GpuChecks;
import dev.gpumon.health.agent.checks.LinkChecks;
import dev.gpumon.health.agent.checks.LoginCount;
import dev.gpumon.health.agent.checks.NodeCheck;
import dev.gpumon.health.agent.checks.SmartCheck;
import dev.gpumon.node.NodeView;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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

  /**
   * The latest outcomes of each enabled check that has run, the XIDs so far, and the faults that
   * stand.
   *
   * @param blindSpot why an XID may have been missed
   */
  public record State(
      Map<HealthSpec.Check, List<CheckOutcome>> outcomes,
      List<XidRecord> xids,
      boolean maintenance,
      List<GpuFault> faults,
      HardwareHistory past,
      @Nullable String blindSpot) {
    public State(
        Map<HealthSpec.Check, List<CheckOutcome>> outcomes,
        List<XidRecord> xids,
        boolean maintenance) {
      this(outcomes, xids, maintenance, List.of(), HardwareHistory.NONE, null);
    }

    /** One for each check: its worst outcome. */
    public List<CheckResult> summary() {
      List<CheckResult> results = new ArrayList<>();
      outcomes.forEach(
          (check, all) -> {
            CheckResult.Result worst =
                Collections.max(all.stream().map(CheckOutcome::result).toList());
            boolean alike =
                all.stream().map(CheckOutcome::reason).distinct().count() == 1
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
                                        (alike
                                                    || each.target().isEmpty()
                                                    || faults.stream()
                                                        .anyMatch(
                                                            fault ->
                                                                fault
                                                                    .message()
                                                                    .equals(each.reason()))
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

  private record Run(CompletableFuture<List<CheckOutcome>> outcomes, Instant started) {}

  private final List<NodeCheck> checks;
  private final HardwareState memory;
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("check"));
  private final Map<HealthSpec.Check, Run> runs = new EnumMap<>(HealthSpec.Check.class);
  private final Map<HealthSpec.Check, List<CheckOutcome>> latest =
      new EnumMap<>(HealthSpec.Check.class);

  /** The checks whose last run has not been taken yet. */
  private final Set<HealthSpec.Check> fresh = EnumSet.noneOf(HealthSpec.Check.class);

  private State state = new State(Map.of(), List.of(), false);
  private int polls;

  private boolean repaired;

  Health(List<NodeCheck> checks, HardwareState memory) {
    this.checks = checks;
    this.memory = memory;
  }

  /** Every check, for the node whose root is mounted here. */
  public static Health of(Path root, Path proc, @Nullable Path smartctl, boolean privileged) {
    var memory = new HardwareState(root, proc);
    List<NodeCheck> checks =
        new ArrayList<>(new GpuChecks(root.resolve("sys"), memory.cards::absent).all());
    checks.addAll(new LinkChecks(memory.cards).all());
    checks.add(GpuChecks.recovery(memory.faults));
    List<NodeCheck> ofHost = new ArrayList<>(memory.kernel.checks());
    ofHost.addAll(
        List.of(
            SmartCheck.check(root, smartctl),
            BeeGfsCheck.check(root, proc, mount -> mount.toFile().getTotalSpace()),
            LoginCount.check(root, proc),
            memory.infiniBand.check()));
    // It would otherwise judge its own container's files, and pass.
    ofHost.forEach(
        check ->
            checks.add(
                privileged
                    ? check
                    : NodeCheck.inMemory(
                        check.name(),
                        input ->
                            List.of(CheckOutcome.unknown("", "the agent runs unprivileged")))));
    return new Health(checks, memory);
  }

  public void restore(NodeStatus report) {
    memory.restore(report);
  }

  /** Runs this, on another thread, when the next poll would find a new fault. */
  public void onFault(Runnable action) {
    memory.kernel.onFault(action);
  }

  /**
   * Carries out what a person has asked, unless that was done before. The next {@link #advance}
   * shows it.
   */
  public void repair(RepairRequest request, Instant now) {
    repaired |= memory.repair(request, now);
  }

  /** The same object for as long as nothing has changed. */
  public State advance(NodeView view, boolean maintenance, AgentConfig config) {
    List<XidRecord> xids = memory.advance(view, maintenance, config.health());
    List<GpuFault> faults = memory.faults.listed();
    String blindSpot = memory.kernel.blindSpot(view.time());
    boolean due =
        polls++ % POLLS_BETWEEN == 0
            || config.interval().compareTo(LONGEST_PAUSE.dividedBy(POLLS_BETWEEN)) > 0
            || maintenance != state.maintenance()
            || repaired
            || !faults.equals(state.faults());
    var input =
        new NodeCheck.Input(view, maintenance, memory.settling(view.time()), config.health());
    for (NodeCheck check : checks) {
      if (config.health().disabled().contains(check.name())) {
        latest.remove(check.name());
      } else {
        advance(check, input, due);
      }
    }
    // A repair is shown one poll later, when the checks that run beside us have seen it too.
    var next =
        new State(
            latest, xids, maintenance, faults, repaired ? state.past() : memory.past(), blindSpot);
    repaired = false;
    if (!next.equals(state)) {
      state = new State(new EnumMap<>(latest), xids, maintenance, faults, next.past(), blindSpot);
    }
    return state;
  }

  private void advance(NodeCheck check, NodeCheck.Input input, boolean due) {
    Instant now = input.view().time();
    if (check.timeout().isZero()) {
      if (due || !latest.containsKey(check.name())) {
        note(check, outcomes(check, input));
      }
      return;
    }
    Run run = runs.get(check.name());
    if (run != null && !run.outcomes().isDone()) {
      if (now.isAfter(run.started().plus(check.timeout()))) {
        latest.put(check.name(), List.of(check.overdue()));
      }
      return;
    }
    if (run != null && (fresh.remove(check.name()) || !latest.containsKey(check.name()))) {
      note(check, run.outcomes().join());
    }
    if (run == null || (due && !now.isBefore(run.started().plus(check.leastPause())))) {
      fresh.add(check.name());
      runs.put(
          check.name(),
          new Run(CompletableFuture.supplyAsync(() -> outcomes(check, input), threads), now));
    }
  }

  /** An equal list is kept, so that the next polls need not compare it. */
  private void note(NodeCheck check, List<CheckOutcome> outcomes) {
    latest.merge(check.name(), outcomes, (old, next) -> old.equals(next) ? old : next);
  }

  private static List<CheckOutcome> outcomes(NodeCheck check, NodeCheck.Input input) {
    try {
      return check.run().apply(input);
    } catch (RuntimeException e) {
      return List.of(CheckOutcome.unknown("", Text.cause(e)));
    }
  }
}
