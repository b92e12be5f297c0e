package dev.gpumon.node.gpu;

import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Calls a source on a thread of its own. A call into a sick driver can block for ever and cannot be
 * cancelled; the poll loop must go on and say so. It also remembers the GPUs while they are out of
 * sight.
 */
public final class GuardedSource {
  /**
   * Slow is not hung: a driver that answered late is waited for longer the next time, up to this.
   */
  private static final Duration MOST_PATIENCE = Duration.ofMinutes(2);

  private final GpuSource source;
  private final Duration leastPatience;
  private Duration patience;
  private volatile Duration lastTook = Duration.ZERO;
  private final ExecutorService thread;
  private Future<?> pending = CompletableFuture.completedFuture(true);
  private GpuSample last = new GpuSample(List.of(), null);

  public GuardedSource(GpuSource source, Duration patience) {
    this.source = source;
    this.patience = patience;
    this.leastPatience = patience;
    this.thread = Executors.newSingleThreadExecutor(Threads.named(source.name()));
  }

  public GpuSource source() {
    return source;
  }

  public GpuSample sample() {
    if (!pending.isDone()) {
      return hung();
    }
    Duration needed =
        lastTook.compareTo(MOST_PATIENCE) > 0
            ? Duration.ZERO
            : Collections.min(List.of(MOST_PATIENCE, lastTook.multipliedBy(2)));
    patience =
        Collections.max(List.of(leastPatience, needed, patience.minus(patience.dividedBy(10))));
    Future<GpuSample> call =
        thread.submit(
            () -> {
              long start = System.nanoTime();
              GpuSample sample = source.sample();
              lastTook = Duration.ofNanos(System.nanoTime() - start);
              return sample;
            });
    pending = call;
    try {
      GpuSample sample = call.get(patience.toMillis(), TimeUnit.MILLISECONDS);
      last =
          sample.gpus().isEmpty() && sample.problem() != null
              ? new GpuSample(
                  last.blinded(sample.problem(), sample.driversFault()).gpus(),
                  sample.problem(),
                  sample.driversFault(),
                  sample.demand())
              : sample;
      return last;
    } catch (TimeoutException e) {
      return hung();
    } catch (ExecutionException e) {
      return last.blinded("cannot read the GPUs: " + Text.cause(e), false);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return last.blinded("the agent is stopping", false);
    }
  }

  private GpuSample hung() {
    return last.blinded(
        "the GPU driver has not answered for over " + patience.toSeconds() + " s", true);
  }

  /** Lets go of the driver, and returns the GPUs as last seen. */
  public GpuSample release(String why) {
    if (pending.isDone()) {
      pending = thread.submit(source::release);
    }
    return last.blinded(why, false);
  }

  /** Lets go of the driver for good, and waits for that unless the driver hangs. */
  public void close() {
    if (pending.isDone()) {
      var unused =
          CompletableFuture.supplyAsync(
                  () -> {
                    source.release();
                    return true;
                  },
                  thread)
              .completeOnTimeout(false, leastPatience.toMillis(), TimeUnit.MILLISECONDS)
              .join();
    }
    thread.shutdown();
  }
}
