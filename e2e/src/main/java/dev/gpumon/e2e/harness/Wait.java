package dev.gpumon.e2e.harness;

import dev.gpumon.base.Threads;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waiting, for the harness and the demo. Tests use Awaitility. */
public final class Wait {
  private Wait() {}

  public static void until(String what, BooleanSupplier condition) {
    if (!Threads.await(Duration.ofMinutes(2), condition)) {
      throw new IllegalStateException("timed out waiting for " + what);
    }
  }
}
