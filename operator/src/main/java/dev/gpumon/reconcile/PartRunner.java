package dev.gpumon.reconcile;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gpumon.base.Threads;
import dev.gpumon.base.input.Durations;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Part.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one {@link Part} on a thread of its own, so that neither its failure nor its wait holds up
 * the other parts or the status. The thread starts with the first call, so a replica that is not
 * the leader runs nothing.
 *
 * <p>Not thread-safe: only the reconciler calls it.
 */
public final class PartRunner implements AutoCloseable {
  /**
   * The time that parts get.
   *
   * @param timeout how long a reconcile waits for a part that runs in each reconcile
   * @param maxAge how long the last result of any other part counts
   * @param backgroundPause the time between two passes of a background part
   * @param workerPause the time between two passes of a worker
   */
  public record Limits(
      Duration timeout, Duration maxAge, Duration backgroundPause, Duration workerPause) {
    /** The longest pass, the ledger's on a large fleet, takes a fraction of this age. */
    public static final Limits DEFAULT =
        new Limits(
            Duration.ofSeconds(15),
            Duration.ofMinutes(10),
            Duration.ofSeconds(1),
            Duration.ofMillis(250));
  }

  private final Part part;
  private final Limits limits;
  private final InstantSource clock;
  private final Runnable onChange;
  private final ScheduledExecutorService thread;

  /** The last work that a reconcile waited for. It may have run past its timeout. */
  private CompletableFuture<?> awaited = completedFuture(true);

  /** The cleanup of a part that no reconcile waits for; null unless one has been started. */
  private @Nullable CompletableFuture<Result<Cleanup>> cleanup;

  private boolean repeating;

  /** What the repeated passes work from; null while they are paused. */
  private volatile @Nullable Snapshot latest;

  private volatile Result<PartReport> lastResult = new Result.Starting<>();
  private volatile Instant lastEnded = Instant.MIN;

  /** {@code onChange} asks for a reconcile, when there is a result that the status lacks. */
  public PartRunner(Part part, Limits limits, InstantSource clock, Runnable onChange) {
    this.part = part;
    this.limits = limits;
    this.clock = clock;
    this.onChange = onChange;
    this.thread = Executors.newSingleThreadScheduledExecutor(Threads.named(part.name()));
  }

  public Part part() {
    return part;
  }

  /** Hands the part a new snapshot. The answer comes within the timeout, and is no exception. */
  public CompletableFuture<Result<PartReport>> run(Snapshot snapshot) {
    cleanup = null;
    if (part.schedule() == Schedule.EACH_RECONCILE) {
      return withTimeout(() -> part.run(snapshot));
    }
    if (part.schedule() == Schedule.BACKGROUND && snapshot.fleet().known().isEmpty()) {
      pause();
      return completedFuture(snapshot.fleet().then(unused -> PartReport.EMPTY));
    }
    latest = snapshot;
    startRepeating();
    return completedFuture(lastResultIfFresh());
  }

  /** Starts no more passes until the next call of {@link #run}. */
  public void pause() {
    latest = null;
  }

  /**
   * Does one pass of a deletion. A part that runs in the background may need minutes for that, so
   * nobody waits for it: its result is {@link Result.Starting} until a later call finds it ended.
   */
  public CompletableFuture<Result<Cleanup>> cleanUp(StoredGpuMonitoring resource) {
    pause();
    if (part.schedule() == Schedule.EACH_RECONCILE) {
      return withTimeout(() -> part.cleanUp(resource));
    }
    if (cleanup == null) {
      cleanup = submit(() -> part.cleanUp(resource));
    }
    Result<Cleanup> result = cleanup.getNow(new Result.Starting<>());
    boolean done = result.known().filter(each -> each.state() == Cleanup.State.DONE).isPresent();
    if (!done && !(result instanceof Result.Starting)) {
      cleanup = null;
    }
    return completedFuture(result);
  }

  /** Work that is late goes on, and no more work is started until it has ended. */
  private <T> CompletableFuture<Result<T>> withTimeout(Supplier<T> work) {
    Result<T> late =
        new Result.Failed<>(
            "the %s part has waited over %d s for the API server"
                .formatted(part.name(), limits.timeout().toSeconds()));
    if (!awaited.isDone()) {
      return completedFuture(late);
    }
    CompletableFuture<Result<T>> running = submit(work);
    awaited = running;
    return running
        .copy()
        .orTimeout(limits.timeout().toMillis(), TimeUnit.MILLISECONDS)
        .exceptionally(
            timeout -> {
              var unused = running.thenRun(onChange);
              return late;
            });
  }

  private <T> CompletableFuture<Result<T>> submit(Supplier<T> work) {
    return CompletableFuture.supplyAsync(() -> Result.of(work), thread);
  }

  private void startRepeating() {
    if (!repeating) {
      repeating = true;
      lastEnded = clock.instant();
      Duration pause =
          part.schedule() == Schedule.WORKER ? limits.workerPause() : limits.backgroundPause();
      var unused =
          thread.scheduleWithFixedDelay(
              this::runLatest, 0, pause.toMillis(), TimeUnit.MILLISECONDS);
    }
  }

  private void runLatest() {
    Snapshot snapshot = latest;
    Result<PartReport> result = snapshot == null ? lastResult : Result.of(() -> part.run(snapshot));
    lastEnded = clock.instant();
    if (!result.equals(lastResult)) {
      lastResult = result;
      onChange.run();
    }
  }

  private Result<PartReport> lastResultIfFresh() {
    return clock.instant().isBefore(lastEnded.plus(limits.maxAge()))
        ? lastResult
        : new Result.Failed<>("no pass has ended for " + Durations.rounded(limits.maxAge()));
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
