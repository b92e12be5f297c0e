package dev.gpumon.health.agent;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.base.Text;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.checks.NodeCheck;
import dev.gpumon.health.agent.checks.NodeChecks;
import dev.gpumon.health.agent.incidents.OwnCards;
import dev.gpumon.node.NodeView;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The agent's entry point to the health of its node. The poll loop calls {@link #advance} in each
 * poll, and puts the resulting {@link State} into the node's report and metrics. The checks
 * themselves are listed in {@link NodeChecks}. Not thread-safe.
 */
public final class Health {
  /** The checks run in every sixth poll. */
  private static final int POLLS_PER_ROUND = 6;

  /** If six polls take longer than this, the checks run in every poll. */
  private static final Duration MAX_ROUND = Duration.ofMinutes(1);

  /**
   * The node's health after one poll.
   *
   * @param outcomes the latest outcomes of each enabled check that has run
   * @param xids the XIDs so far
   * @param faults the active faults, worst first
   * @param blindSpot why an XID may have been missed, or null
   */
  public record State(
      Map<Check, List<CheckOutcome>> outcomes,
      List<XidRecord> xids,
      boolean maintenance,
      List<GpuFault> faults,
      HardwareHistory past,
      @Nullable String blindSpot) {
    /** The state before the first poll. */
    public static final State EMPTY =
        new State(Map.of(), List.of(), false, List.of(), HardwareHistory.NONE, null);

    private static final int MAX_REASON_LENGTH = 500;

    /** Returns one result for each check, for the node's report: the worst of its outcomes. */
    public List<CheckResult> summary() {
      return outcomes.entrySet().stream()
          .map(entry -> summarize(entry.getKey(), entry.getValue()))
          .toList();
    }

    private static CheckResult summarize(Check check, List<CheckOutcome> outcomes) {
      CheckResult.Result worst =
          Collections.max(outcomes.stream().map(CheckOutcome::result).toList());
      // What holds for every target is said once. A failure always names its targets.
      boolean sayOnce =
          worst != CheckResult.Result.FAIL
              && outcomes.stream().map(CheckOutcome::reason).distinct().count() == 1;
      List<String> reasons =
          outcomes.stream()
              .filter(outcome -> outcome.result() == worst)
              .map(outcome -> sayOnce ? outcome.reason() : outcome.describe())
              .distinct()
              .toList();
      return new CheckResult(
          check.name(), worst, Text.printable(Text.some(reasons), MAX_REASON_LENGTH));
    }
  }

  private final HardwareState hardware;
  private final CheckRunner checks;
  private State state = State.EMPTY;
  private int polls;
  private long gpusWithVitals;
  private boolean justRepaired;

  Health(HardwareState hardware, CheckRunner checks) {
    this.hardware = hardware;
    this.checks = checks;
  }

  /** Sets up every check, for the node whose root folder is mounted at {@code root}. */
  public static Health of(Path root, Path proc, @Nullable Path smartctl, boolean privileged) {
    var hardware = new HardwareState(root, proc);
    return new Health(
        hardware, new CheckRunner(NodeChecks.all(hardware, root, proc, smartctl), privileged));
  }

  /** Takes over what an earlier agent stored in the node's report. It may come after some polls. */
  public void restore(NodeStatus report) {
    hardware.restore(report);
  }

  /** From now on it follows the GpuCards, which know repeat offenders and earlier repairs. */
  public void keepHistoryWith(OwnCards cluster) {
    hardware.keepHistoryWith(cluster);
  }

  /** Sets an action that runs, on another thread, when the next poll would find a new fault. */
  public void onFault(Runnable action) {
    hardware.kernel().onFault(action);
  }

  /**
   * Carries out a person's {@code gpumon clear}, unless that was done before. The next call of
   * {@link #advance} shows its effect.
   */
  public void repair(RepairRequest request, Instant now) {
    justRepaired |= hardware.repair(request, now);
  }

  /** Takes in what a poll saw, runs the checks that are due, and returns the new state. */
  public State advance(NodeView view, boolean maintenance, AgentConfig config) {
    HealthSettings settings = config.health();
    hardware.update(view, maintenance, settings);
    List<GpuFault> faults = hardware.faults().active();
    long withVitals = view.gpus().stream().filter(gpu -> gpu.vitals().known()).count();
    boolean changed =
        justRepaired || maintenance != state.maintenance() || !faults.equals(state.faults());
    boolean due = changed || withVitals != gpusWithVitals || isTimeForRound(config.interval());
    var input = new NodeCheck.Input(view, maintenance, hardware.isSettling(view.time()), settings);
    Map<Check, List<CheckOutcome>> outcomes = checks.poll(input, due);
    hardware.noteIncidents(view, outcomes);
    // A repair enters the report one poll later, when the background checks have seen it too.
    HardwareHistory history = justRepaired ? state.past() : hardware.history();
    state =
        new State(
            outcomes,
            settings.disabled().contains(Check.Xid) ? List.of() : hardware.kernel().xids(),
            maintenance,
            faults,
            history,
            hardware.kernel().blindSpot(view.time()).orElse(null));
    justRepaired = false;
    gpusWithVitals = withVitals;
    polls++;
    return state;
  }

  private boolean isTimeForRound(Duration pollInterval) {
    return polls % POLLS_PER_ROUND == 0
        || pollInterval.multipliedBy(POLLS_PER_ROUND).compareTo(MAX_ROUND) > 0;
  }
}
