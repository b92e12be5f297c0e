package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Kube;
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
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises Events. The API server merges none, so each gets a name made from its subject: a second
 * attempt, even by another operator, then fails harmlessly.
 */
public final class Events implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);
  private static final int MOST_WAITING = 500;

  /** What came of an attempt that need not be repeated. */
  public enum Fate {
    CREATED,
    EXISTED,
    /** It can never be written, as when its namespace is gone. */
    REFUSED
  }

  private final KubernetesClient client;
  private final Clock clock;
  private final Runnable onWrite;
  private final boolean muted;
  private final BlockingDeque<Event> outbox = new LinkedBlockingDeque<>(MOST_WAITING);
  private final ScheduledExecutorService sender;

  /** If {@code muted}, nothing is raised, and the operator's own Events are only logged. */
  public Events(KubernetesClient client, Clock clock, Runnable onWrite, boolean muted) {
    this.muted = muted;
    this.client = client;
    this.clock = clock;
    this.onWrite = onWrite;
    sender = Threads.repeat("events", Duration.ofSeconds(2), this::flush);
  }

  /** What names the resource in an Event. */
  public static ObjectReference about(StoredGpuMonitoring resource) {
    return new ObjectReferenceBuilder()
        .withApiVersion(HasMetadata.getApiVersion(GpuMonitoring.class))
        .withKind(HasMetadata.getKind(GpuMonitoring.class))
        .withName(Names.RESOURCE)
        .withUid(resource.uid())
        .build();
  }

  /** The kubelet gives a Node's name for its UID, and kubectl describe looks for that. */
  public static ObjectReference aboutNode(String name) {
    return new ObjectReferenceBuilder()
        .withApiVersion("v1")
        .withKind("Node")
        .withName(name)
        .withUid(name)
        .build();
  }

  /**
   * An Event of the operator's own. It is sent in the background, until it is taken. So is a
   * warning.
   */
  public void note(ObjectReference subject, String reason, String message) {
    post(subject, "Normal", reason, message);
  }

  public void warn(ObjectReference subject, String reason, String message) {
    post(subject, "Warning", reason, message);
  }

  /** A warning that appears once for its key. Throws if another try may succeed. */
  public Fate warnOnce(ObjectReference subject, String key, String reason, String message) {
    return create(event(subject, key, "Warning", reason, message));
  }

  private void post(ObjectReference subject, String type, String reason, String message) {
    LOG.info("{}: {}", reason, message);
    Event event = event(subject, clock.instant() + message, type, reason, message);
    while (!outbox.offer(event)) {
      outbox.poll();
    }
    if (outbox.size() == 1) {
      var unused = sender.submit(this::flush);
    }
  }

  /** Waits a moment for the outbox to empty, since an uninstall is about to end the operator. */
  public void awaitSent() {
    var unused = Threads.await(Duration.ofSeconds(5), outbox::isEmpty);
  }

  private void flush() {
    for (Event event = outbox.peek(); event != null; event = outbox.peek()) {
      var unused = create(event);
      outbox.remove(event);
    }
  }

  private Fate create(Event event) {
    if (muted) {
      return Fate.REFUSED;
    }
    try {
      client.resource(event).create();
      onWrite.run();
      return Fate.CREATED;
    } catch (KubernetesClientException e) {
      if (e.getStatus() != null && "AlreadyExists".equals(e.getStatus().getReason())) {
        return Fate.EXISTED;
      }
      if (!Set.of(400, 403, 404, 422).contains(e.getCode())) {
        throw e;
      }
      LOG.warn("cannot raise an Event: {}", Text.cause(e));
      return Fate.REFUSED;
    }
  }

  private Event event(
      ObjectReference subject, String key, String type, String reason, String message) {
    String now = Kube.timestamp(clock.instant());
    return new EventBuilder()
        .withNewMetadata()
        .withName("gpumon-" + Text.hash(key))
        .withNamespace(requireNonNullElse(subject.getNamespace(), "default"))
        .endMetadata()
        .withInvolvedObject(subject)
        .withType(type)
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
