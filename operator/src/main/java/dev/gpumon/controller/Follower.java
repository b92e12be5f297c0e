package dev.gpumon.controller;

import dev.gpumon.api.Fleet;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.status.Result;
import dev.gpumon.controller.status.Results;
import dev.gpumon.fleet.Census;
import dev.gpumon.fleet.Monitoring;
import dev.gpumon.support.Durations;
import dev.gpumon.support.Threads;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A part that follows the fleet at its own pace, on a thread of its own. The status gets what its
 * last pass came to.
 */
final class Follower {

  /** What a pass works from. */
  record Input(Monitoring resource, Census census, Fleet fleet) {}

  /** The longest pass, the ledger's on a large fleet, takes a fraction of this. */
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  private final String name;
  private final List<String> conditions;
  private final Function<Input, List<Finding>> pass;
  private final Runnable onChange;
  private volatile @Nullable Input input;
  private volatile long lastEnded = System.nanoTime();
  private volatile Result<List<Finding>> last = new Result.Starting<>();

  Follower(
      String name,
      List<String> conditions,
      Function<Input, List<Finding>> pass,
      Runnable onChange) {
    this.name = name;
    this.conditions = conditions;
    this.pass = pass;
    this.onChange = onChange;
    var unused = Threads.repeat(name, Duration.ofSeconds(1), this::run);
  }

  /** It rests while the fleet is not known. */
  Results.Followed follow(Result<Input> next) {
    input = next.known().orElse(null);
    return new Results.Followed(
        name, conditions, input == null ? next.then(unused -> List.of()) : lastIfFresh());
  }

  private Result<List<Finding>> lastIfFresh() {
    return System.nanoTime() - lastEnded < TIMEOUT.toNanos()
        ? last
        : new Result.Failed<>("no pass has ended for " + Durations.rounded(TIMEOUT));
  }

  void rest() {
    input = null;
  }

  private void run() {
    Input current = input;
    Result<List<Finding>> result = current == null ? last : Result.of(() -> pass.apply(current));
    lastEnded = System.nanoTime();
    if (!result.equals(last)) {
      last = result;
      onChange.run();
    }
  }
}
