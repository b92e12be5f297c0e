package dev.gpumon.base;

import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/** Starts and waits for background work. Its threads never keep the process alive. */
public final class Threads {
  private Threads() {}

  /** Waits until the condition holds; false if it still does not after {@code timeout}. */
  public static boolean await(Duration timeout, BooleanSupplier condition) {
    long deadline = System.nanoTime() + timeout.toNanos();
    try {
      while (!condition.getAsBoolean()) {
        if (System.nanoTime() - deadline > 0) {
          return false;
        }
        Thread.sleep(200);
      }
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  public static ThreadFactory named(String name) {
    return task -> {
      var thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /**
   * Runs {@code task} now and then after each pause. A failure is logged and the next run goes
   * ahead.
   */
  public static ScheduledExecutorService repeat(String name, Duration pause, Runnable task) {
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(named(name));
    Runnable guarded =
        () -> {
          try {
            task.run();
          } catch (RuntimeException | Error e) {
            LoggerFactory.getLogger(Threads.class).warn("{}: {}", name, Text.cause(e));
          }
        };
    var unused = timer.scheduleWithFixedDelay(guarded, 0, pause.toMillis(), TimeUnit.MILLISECONDS);
    return timer;
  }
}
