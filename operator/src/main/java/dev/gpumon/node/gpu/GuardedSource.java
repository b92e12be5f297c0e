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
 * Calls a {@link GpuSource} on its own thread, with a timeout. A call into a broken driver can
 * block for ever and cannot be cancelled, and the poll loop must go on and report that. While the
 * source fails, samples still list the GPUs that it last had.
 */
public final class GuardedSource {
  /** A slow driver is not a hung one. After a late answer the timeout grows, up to this limit. */
  private static final Duration MAX_TIMEOUT = Duration.ofMinutes(2);

  private final GpuSource source;
  private final Duration minTimeout;
  private final ExecutorService thread;
  private Duration timeout;
  private volatile Duration lastCallTime = Duration.ZERO;
  private Future<?> pending = CompletableFuture.completedFuture(true);
  private GpuSample last = GpuSample.EMPTY;

  public GuardedSource(GpuSource source, Duration timeout) {
    this.source = source;
    this.timeout = timeout;
    this.minTimeout = timeout;
    this.thread = Executors.newSingleThreadExecutor(Threads.named(source.name()));
  }

  public GpuSource source() {
    return source;
  }

  public GpuSample sample() {
    if (!pending.isDone()) {
      return timedOut();
    }
    timeout = nextTimeout();
    Future<GpuSample> call = thread.submit(this::timedSample);
    pending = call;
    try {
      last = withKnownGpus(call.get(timeout.toMillis(), TimeUnit.MILLISECONDS));
      return last;
    } catch (TimeoutException e) {
      return timedOut();
    } catch (ExecutionException e) {
      return GpuSample.of(last.unreadableGpus(), "cannot read the GPUs: " + Text.cause(e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return GpuSample.of(last.unreadableGpus(), "the agent is stopping");
    }
  }

  /** Twice the time of the last call. It shrinks by at most a tenth in each poll. */
  private Duration nextTimeout() {
    boolean lastCallHung = lastCallTime.compareTo(MAX_TIMEOUT) > 0;
    Duration needed =
        lastCallHung
            ? Duration.ZERO
            : Collections.min(List.of(MAX_TIMEOUT, lastCallTime.multipliedBy(2)));
    return Collections.max(List.of(minTimeout, needed, timeout.minus(timeout.dividedBy(10))));
  }

  private GpuSample timedSample() {
    long start = System.nanoTime();
    GpuSample sample = source.sample();
    lastCallTime = Duration.ofNanos(System.nanoTime() - start);
    return sample;
  }

  private GpuSample withKnownGpus(GpuSample sample) {
    boolean failedWholly = sample.gpus().isEmpty() && sample.problem() != null;
    return failedWholly
        ? new GpuSample(
            last.unreadableGpus(), sample.problem(), sample.driverAtFault(), sample.recovery())
        : sample;
  }

  private GpuSample timedOut() {
    return GpuSample.driverFailed(
        last.unreadableGpus(),
        "the GPU driver has not answered for over " + timeout.toSeconds() + " s");
  }

  /** Closes the driver until the next sample, and returns the GPUs that it last had. */
  public GpuSample release(String why) {
    if (pending.isDone()) {
      pending = thread.submit(source::release);
    }
    return GpuSample.of(last.unreadableGpus(), why);
  }

  /** Closes the driver for good, and waits for that unless the driver hangs. */
  public void close() {
    if (pending.isDone()) {
      CompletableFuture.runAsync(source::release, thread)
          .completeOnTimeout(null, minTimeout.toMillis(), TimeUnit.MILLISECONDS)
          .join();
    }
    thread.shutdown();
  }
}
