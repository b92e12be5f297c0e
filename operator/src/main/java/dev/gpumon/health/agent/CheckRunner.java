package dev.gpumon.health.agent;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.checks.NodeCheck;
import java.time.Instant;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Runs the health checks for {@link Health}, and keeps their latest outcomes. The poll loop never
 * waits for a check that does I/O. If such a check hangs, it is reported, and it is not started
 * again until it returns. Not thread-safe.
 */
final class CheckRunner {
  private record BackgroundRun(CompletableFuture<List<CheckOutcome>> outcomes, Instant started) {}

  private final List<NodeCheck> checks;
  private final boolean privileged;
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("check"));
  private final Map<Check, BackgroundRun> lastRuns = new EnumMap<>(Check.class);
  private final Map<Check, List<CheckOutcome>> latest = new EnumMap<>(Check.class);

  CheckRunner(List<NodeCheck> checks, boolean privileged) {
    this.checks = checks;
    this.privileged = privileged;
  }

  /**
   * Starts the checks that need to run, and returns the latest outcomes of each enabled check.
   *
   * @param due whether it is time for a new round. A check that has never run starts anyway.
   */
  Map<Check, List<CheckOutcome>> poll(NodeCheck.Input input, boolean due) {
    for (NodeCheck check : checks) {
      Optional<NodeCheck.Background> background = check.background();
      if (input.settings().disabled().contains(check.name())) {
        latest.remove(check.name());
      } else if (check.needsPrivileges() && !privileged) {
        latest.put(check.name(), List.of(CheckOutcome.unknown("the agent runs unprivileged")));
      } else if (background.isPresent()) {
        pollInBackground(check, background.get(), input, due);
      } else if (due || !latest.containsKey(check.name())) {
        latest.put(check.name(), run(check, input));
      }
    }
    return new EnumMap<>(latest);
  }

  private void pollInBackground(
      NodeCheck check, NodeCheck.Background background, NodeCheck.Input input, boolean due) {
    Instant now = input.view().time();
    BackgroundRun last = lastRuns.get(check.name());
    if (last == null) {
      start(check, input);
    } else if (last.outcomes().isDone()) {
      latest.put(check.name(), last.outcomes().join());
      if (due && !now.isBefore(last.started().plus(background.minInterval()))) {
        start(check, input);
      }
    } else if (now.isAfter(last.started().plus(background.timeout()))) {
      latest.put(check.name(), List.of(background.onTimeout()));
    }
  }

  private void start(NodeCheck check, NodeCheck.Input input) {
    CompletableFuture<List<CheckOutcome>> outcomes =
        CompletableFuture.supplyAsync(() -> check.run(input), threads)
            .exceptionally(CheckRunner::unknownBecauseOf);
    lastRuns.put(check.name(), new BackgroundRun(outcomes, input.view().time()));
  }

  private static List<CheckOutcome> run(NodeCheck check, NodeCheck.Input input) {
    try {
      return check.run(input);
    } catch (RuntimeException e) {
      return unknownBecauseOf(e);
    }
  }

  private static List<CheckOutcome> unknownBecauseOf(Throwable error) {
    return List.of(CheckOutcome.unknown(Text.cause(error)));
  }
}
