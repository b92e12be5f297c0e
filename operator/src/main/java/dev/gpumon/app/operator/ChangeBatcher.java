package dev.gpumon.app.operator;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Turns many calls into one call of a task, a fixed delay after the first of them. The watches ask
 * for reconciles through it.
 */
final class ChangeBatcher implements Runnable {
  private final AtomicBoolean pending = new AtomicBoolean();
  private final Executor later;
  private final Runnable task;

  ChangeBatcher(Duration delay, Runnable task) {
    this.later =
        CompletableFuture.delayedExecutor(delay.toMillis(), TimeUnit.MILLISECONDS, Runnable::run);
    this.task = task;
  }

  @Override
  public void run() {
    if (pending.compareAndSet(false, true)) {
      later.execute(
          () -> {
            pending.set(false);
            task.run();
          });
    }
  }
}
