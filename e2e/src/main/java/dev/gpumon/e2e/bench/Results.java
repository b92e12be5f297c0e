package dev.gpumon.e2e.bench;

import dev.gpumon.base.Threads;
import dev.gpumon.e2e.harness.Release;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** Prints a benchmark's figures, and remembers whether any missed its budget. */
final class Results {
  private boolean missed;

  void say(String what, double value, String unit) {
    System.out.printf(Locale.ROOT, "%-74s %9.2f %s%n", what, value, unit);
  }

  void atMost(double target, String what, double value, String unit) {
    boolean met = value <= target;
    missed |= !met;
    say(what, value, unit + "  (at most " + target + (met ? ")" : ": MISSED)"));
  }

  /** Holds a time of ours to a multiple of the last release's, measured in the same run. */
  void ratioAtMost(double target, String what, double ourSeconds, double releasedSeconds) {
    say(what, ourSeconds, "s");
    say(what + ", for release " + Release.COMMIT, releasedSeconds, "s");
    atMost(target, what + ", ours over the release's", ourSeconds / releasedSeconds, "times");
  }

  void exit() {
    System.exit(missed ? 1 : 0);
  }

  static double seconds(Runnable action) {
    long start = System.nanoTime();
    action.run();
    return (System.nanoTime() - start) / 1e9;
  }

  static double median(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }

  static void pause(double seconds) {
    var unused = Threads.await(Duration.ofMillis((long) (seconds * 1000)), () -> false);
  }
}
