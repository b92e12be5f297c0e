package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes Events to the API server. The server does not merge repeated Events, so each is named by a
 * hash of its key: a second attempt, even by another operator, then fails harmlessly.
 */
public final class Events implements EventRecorder, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);
  private static final int MAX_QUEUED = 500;
  private static final Set<Integer> REFUSALS = Set.of(400, 403, 404, 422);

  private final KubernetesClient client;
  private final Clock clock;
  private final Runnable onWrite;
  private final boolean muted;
  private final BlockingDeque<Event> queue = new LinkedBlockingDeque<>(MAX_QUEUED);
  private final ScheduledExecutorService sender;

  /** If {@code muted}, nothing is written, and the operator's own Events are only logged. */
  public Events(KubernetesClient client, Clock clock, Runnable onWrite, boolean muted) {
    this.muted = muted;
    this.client = client;
    this.clock = clock;
    this.onWrite = onWrite;
    sender = Threads.repeat("events", Duration.ofSeconds(2), this::flush);
  }

  /** Returns the subject of an Event on the GpuMonitoring. */
  public static ObjectReference about(StoredGpuMonitoring resource) {
    return new ObjectReferenceBuilder()
        .withApiVersion(HasMetadata.getApiVersion(GpuMonitoring.class))
        .withKind(HasMetadata.getKind(GpuMonitoring.class))
        .withName(Names.RESOURCE)
        .withUid(resource.uid())
        .build();
  }

  /** The kubelet gives a Node's name as its UID, and kubectl describe looks for that. */
  public static ObjectReference aboutNode(String name) {
    return new ObjectReferenceBuilder()
        .withApiVersion("v1")
        .withKind("Node")
        .withName(name)
        .withUid(name)
        .build();
  }

  public static ObjectReference aboutPod(
      @Nullable String namespace, String name, @Nullable String uid) {
    return new ObjectReferenceBuilder()
        .withApiVersion("v1")
        .withKind("Pod")
        .withNamespace(namespace)
        .withName(name)
        .withUid(uid)
        .build();
  }

  @Override
  public void raise(ObjectReference subject, EventReason reason, String message) {
    enqueue(subject, reason.type(), reason.name(), message);
  }

  @Override
  public void raiseStall(ObjectReference subject, String reason, String message) {
    enqueue(subject, EventReason.Type.Warning, reason, message);
  }

  @Override
  public Attempt raiseOnce(
      ObjectReference subject, String key, EventReason reason, String message) {
    return create(event(subject, key, reason.type(), reason.name(), message));
  }

  /** Waits a moment for the queue to empty, since an uninstall is about to end the operator. */
  public void awaitSent() {
    var unused = Threads.await(Duration.ofSeconds(5), queue::isEmpty);
  }

  /** When the queue is full, its oldest Event is dropped. */
  private void enqueue(
      ObjectReference subject, EventReason.Type type, String reason, String message) {
    LOG.info("{}: {}", reason, message);
    Event event = event(subject, clock.instant() + message, type, reason, message);
    while (!queue.offer(event)) {
      queue.poll();
    }
    if (queue.size() == 1) {
      var unused = sender.submit(this::flush);
    }
  }

  private void flush() {
    for (Event event = queue.peek(); event != null; event = queue.peek()) {
      var unused = create(event);
      queue.remove(event);
    }
  }

  private Attempt create(Event event) {
    if (muted) {
      return Attempt.REFUSED;
    }
    try {
      client.resource(event).create();
      onWrite.run();
      return Attempt.CREATED;
    } catch (KubernetesClientException e) {
      if (e.getStatus() != null && "AlreadyExists".equals(e.getStatus().getReason())) {
        return Attempt.EXISTED;
      }
      if (!REFUSALS.contains(e.getCode())) {
        throw e;
      }
      LOG.warn("cannot raise an Event: {}", Text.cause(e));
      return Attempt.REFUSED;
    }
  }

  private Event event(
      ObjectReference subject, String key, EventReason.Type type, String reason, String message) {
    String now = Timestamps.format(clock.instant());
    return new EventBuilder()
        .withNewMetadata()
        .withName("gpumon-" + Text.hash(key))
        .withNamespace(requireNonNullElse(subject.getNamespace(), "default"))
        .endMetadata()
        .withInvolvedObject(subject)
        .withType(type.name())
        .withReason(reason)
        .withMessage(Text.printable(message, 1000))
        .withFirstTimestamp(now)
        .withLastTimestamp(now)
        .withCount(1)
        .withNewSource()
        .withComponent(Names.OPERATOR)
        .endSource()
        .build();
  }

  @Override
  public void close() {
    sender.shutdownNow();
  }
}
