package dev.gpumon.reconcile;

import dev.gpumon.app.operator.status.Results;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.Durations;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A part that follows the fleet at its own pace, on a thread of its own. The status gets what its
 * last pass came to.
 */
public final class Follower {

  /** What a pass works from. */
  public record Input(StoredGpuMonitoring resource, FleetSnapshot census, Fleet fleet) {}

  /** The longest pass, the ledger's on a large fleet, takes a fraction of this. */
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  private final String name;
  private final List<String> conditions;
  private final Function<Input, List<ConditionUpdate>> pass;
  private final Runnable onChange;
  private volatile @Nullable Input input;
  private volatile long lastEnded = System.nanoTime();
  private volatile Result<List<ConditionUpdate>> last = new Result.Starting<>();

  public Follower(
      String name,
      List<String> conditions,
      Function<Input, List<ConditionUpdate>> pass,
      Runnable onChange) {
    this.name = name;
    this.conditions = conditions;
    this.pass = pass;
    this.onChange = onChange;
    var unused = Threads.repeat(name, Duration.ofSeconds(1), this::run);
  }

  /** It rests while the fleet is not known. */
  public Results.Followed follow(Result<Input> next) {
    input = next.known().orElse(null);
    return new Results.Followed(
        name, conditions, input == null ? next.then(unused -> List.of()) : lastIfFresh());
  }

  private Result<List<ConditionUpdate>> lastIfFresh() {
    return System.nanoTime() - lastEnded < TIMEOUT.toNanos()
        ? last
        : new Result.Failed<>("no pass has ended for " + Durations.rounded(TIMEOUT));
  }

  public void rest() {
    input = null;
  }

  private void run() {
    Input current = input;
    Result<List<ConditionUpdate>> result =
        current == null ? last : Result.of(() -> pass.apply(current));
    lastEnded = System.nanoTime();
    if (!result.equals(last)) {
      last = result;
      onChange.run();
    }
  }
}
