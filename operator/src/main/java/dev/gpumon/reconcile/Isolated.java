package dev.gpumon.reconcile;

import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * Runs one part on a thread of its own, so that neither its failure nor its wait holds up the
 * others or the status.
 */
public final class Isolated {
  private static final int PATIENCE_SECONDS = 15;

  private final String name;
  private final Runnable onLateEnd;
  private final ExecutorService thread;
  private CompletableFuture<?> running = CompletableFuture.completedFuture(true);

  public Isolated(String name, Runnable onLateEnd) {
    this.name = name;
    this.onLateEnd = onLateEnd;
    this.thread = Executors.newSingleThreadExecutor(Threads.named(name));
  }

  /**
   * The answer always comes in time, and never as an exception. Work that is late goes on, and no
   * more is started meanwhile.
   */
  public <T> CompletableFuture<Result<T>> start(Supplier<T> work) {
    Result<T> late =
        new Result.Failed<>(
            "the " + name + " part has waited over " + PATIENCE_SECONDS + " s for the API server");
    if (!running.isDone()) {
      return CompletableFuture.completedFuture(late);
    }
    CompletableFuture<Result<T>> run = CompletableFuture.supplyAsync(() -> Result.of(work), thread);
    running = run;
    return run.copy()
        .orTimeout(PATIENCE_SECONDS, TimeUnit.SECONDS)
        .exceptionally(
            failure -> {
              if (!(failure instanceof TimeoutException)) {
                return new Result.Failed<>(Text.cause(failure));
              }
              var unused = run.thenRun(onLateEnd);
              return late;
            });
  }
}
