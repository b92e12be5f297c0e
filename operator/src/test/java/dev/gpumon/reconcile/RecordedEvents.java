package dev.gpumon.reconcile;

import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;

/** Keeps Events in memory, as the API server would. */
public final class RecordedEvents implements EventRecorder {
  public record Recorded(ObjectReference subject, String reason, String message) {}

  private final List<Recorded> events = new CopyOnWriteArrayList<>();
  private final Set<String> keys = new HashSet<>();
  private int failuresToCome;

  public List<Recorded> all() {
    return events;
  }

  public List<String> reasons() {
    return events.stream().map(Recorded::reason).toList();
  }

  /** Makes the next call of {@link #raiseOnce} throw. */
  public void failOnce() {
    failuresToCome++;
  }

  @Override
  public void raise(ObjectReference subject, EventReason reason, String message) {
    events.add(new Recorded(subject, reason.name(), message));
  }

  @Override
  public void raiseStall(ObjectReference subject, String reason, String message) {
    events.add(new Recorded(subject, reason, message));
  }

  @Override
  public Attempt raiseOnce(
      ObjectReference subject, String key, EventReason reason, String message) {
    if (failuresToCome > 0) {
      failuresToCome--;
      throw new KubernetesClientException("500");
    }
    if (!keys.add(key)) {
      return Attempt.EXISTED;
    }
    raise(subject, reason, message);
    return Attempt.CREATED;
  }
}
