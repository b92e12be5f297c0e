package dev.gpumon.app.operator;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** Tells the SDK of changes that our own watches have seen. */
public final class Trigger<P extends HasMetadata> extends AbstractEventSource<Void, P> {
  public Trigger() {
    super(Void.class, "watches");
  }

  /** Asks for a reconcile of the object of this name. */
  private void now(String name) {
    if (isRunning()) {
      getEventHandler().handleEvent(new Event(new ResourceID(name)));
    }
  }

  /** Asks for one, however often it is run within this time. */
  public Runnable batched(String name, Duration time) {
    var triggered = new AtomicBoolean();
    Executor later =
        CompletableFuture.delayedExecutor(time.toMillis(), TimeUnit.MILLISECONDS, Runnable::run);
    return () -> {
      if (triggered.compareAndSet(false, true)) {
        later.execute(
            () -> {
              triggered.set(false);
              now(name);
            });
      }
    };
  }

  @Override
  public Set<Void> getSecondaryResources(P primary) {
    return Set.of();
  }
}
