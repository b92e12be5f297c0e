package dev.gpumon.agent.gpu;

import dev.gpumon.support.Text;
import dev.gpumon.support.Threads;
import java.time.Duration;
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
  private final GpuSource source;
  private final Duration patience;
  private final ExecutorService thread;
  private Future<?> pending = CompletableFuture.completedFuture(true);
  private GpuSample last = new GpuSample(List.of(), null);

  public GuardedSource(GpuSource source, Duration patience) {
    this.source = source;
    this.patience = patience;
    this.thread = Executors.newSingleThreadExecutor(Threads.named(source.name()));
  }

  public GpuSource source() {
    return source;
  }

  public GpuSample sample() {
    String hung = "the GPU driver has not answered for over " + patience.toSeconds() + " s";
    if (!pending.isDone()) {
      return last.blinded(hung);
    }
    Future<GpuSample> call = thread.submit(source::sample);
    pending = call;
    try {
      GpuSample sample = call.get(patience.toMillis(), TimeUnit.MILLISECONDS);
      last =
          sample.gpus().isEmpty() && sample.problem() != null
              ? last.blinded(sample.problem())
              : sample;
      return last;
    } catch (TimeoutException e) {
      return last.blinded(hung);
    } catch (ExecutionException e) {
      return last.blinded("cannot read the GPUs: " + Text.cause(e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return last.blinded("the agent is stopping");
    }
  }

  /** Lets go of the driver, and returns the GPUs as last seen. */
  public GpuSample release(String why) {
    if (pending.isDone()) {
      pending = thread.submit(source::release);
    }
    return last.blinded(why);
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
              .completeOnTimeout(false, patience.toMillis(), TimeUnit.MILLISECONDS)
              .join();
    }
    thread.shutdown();
  }
}
