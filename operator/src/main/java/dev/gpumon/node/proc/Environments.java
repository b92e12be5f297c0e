package dev.gpumon.node.proc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Threads;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Finds out whether a process's environment sets NVIDIA_VISIBLE_DEVICES. It reads on a separate
 * thread, because the read takes the process's memory lock, and a process that is stuck in the
 * driver may hold that lock for ever. Not thread-safe.
 */
final class Environments {
  private static final int MAX_BYTES = 4 << 20;
  private static final int TIMEOUT_SECONDS = 1;
  private static final int MAX_STUCK = 8;
  private static final String KEY = VisibleDevices.VARIABLE + "=";

  private final List<Future<?>> stuck = new ArrayList<>();
  private ExecutorService thread = newThread();

  /**
   * Only this boolean leaves the class, because an environment holds secrets. It is false where the
   * file cannot be read, which can change a finding's reason but never a verdict.
   */
  boolean nameDevices(String file) {
    stuck.removeIf(Future::isDone);
    if (stuck.size() >= MAX_STUCK) {
      return false;
    }
    Future<Boolean> answer = thread.submit(() -> read(file));
    try {
      return answer.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      stuck.add(answer);
      thread.shutdown();
      thread = newThread();
      return false;
    } catch (ExecutionException e) {
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private static boolean read(String file) throws IOException {
    try (var in = new FileInputStream(file)) {
      return Arrays.stream(new String(in.readNBytes(MAX_BYTES), UTF_8).split("\0", -1))
          .filter(entry -> entry.startsWith(KEY))
          .map(entry -> entry.substring(KEY.length()))
          // Once CDI has injected the devices that the variable named, it sets the variable to
          // void.
          .anyMatch(
              value ->
                  value.equals("void") || VisibleDevices.of(value) == VisibleDevices.NAMES_DEVICES);
    }
  }

  private static ExecutorService newThread() {
    return Executors.newSingleThreadExecutor(Threads.named("environ"));
  }
}
