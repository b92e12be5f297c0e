package dev.gpumon.controller.apply;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.api.IllegalProcess;
import dev.gpumon.api.Names;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises Events. The API server merges none, so one that must appear once gets a name made from its
 * subject: a second attempt, even by another operator, then fails harmlessly. For one thread.
 */
public final class Events {
  private static final Logger LOG = LoggerFactory.getLogger(Events.class);

  /** Findings past this wait for the next reconcile. */
  private static final int MAX_FINDINGS_PER_PASS = 20;

  private static final int MAX_FINDINGS_PER_WINDOW = 300;
  private static final Duration WINDOW = Duration.ofMinutes(5);

  private final KubernetesClient client;
  private final Clock clock;
  private final Runnable onWrite;
  private final Set<Key> announced = new HashSet<>();
  private Instant windowEnd = Instant.MIN;
  private int spent;

  public Events(KubernetesClient client, Clock clock, Runnable onWrite) {
    this.client = client;
    this.clock = clock;
    this.onWrite = onWrite;
  }

  public void note(GpuMonitoring resource, String reason, String message) {
    raise(resource, "Normal", reason, message);
  }

  public void warn(GpuMonitoring resource, String reason, String message) {
    raise(resource, "Warning", reason, message);
  }

  /**
   * One Event for each new finding, on its pod if it has one. Returns whether none is left to
   * raise.
   */
  public boolean announce(GpuMonitoring resource, List<Fleet.Located> findings) {
    if (clock.instant().isAfter(windowEnd)) {
      windowEnd = clock.instant().plus(WINDOW);
      spent = 0;
    }
    List<Fleet.Located> fresh =
        findings.stream().filter(finding -> !announced.contains(key(finding))).toList();
    announced.retainAll(findings.stream().map(Events::key).collect(toSet()));
    int tries = 0;
    for (Fleet.Located finding : fresh) {
      if (spent >= MAX_FINDINGS_PER_WINDOW) {
        if (spent++ == MAX_FINDINGS_PER_WINDOW) {
          warn(
              resource,
              "TooManyFindings",
              "New findings get no Event until "
                  + Kube.timestamp(windowEnd)
                  + ". kubectl gpumon ps lists them all.");
        }
      } else if (++tries > MAX_FINDINGS_PER_PASS || !raise(resource, finding)) {
        return false;
      }
      announced.add(key(finding));
    }
    return true;
  }

  private boolean raise(GpuMonitoring resource, Fleet.Located finding) {
    IllegalProcess process = finding.process();
    ObjectReference subject =
        process.pod() == null
            ? reference(resource)
            : new ObjectReferenceBuilder()
                .withApiVersion("v1")
                .withKind("Pod")
                .withNamespace(process.namespace())
                .withName(process.pod())
                .withUid(process.podUid())
                .build();
    spent++;
    return create(
        subject,
        finding.node() + "/" + process.id() + "/" + process.firstSeen(),
        "Warning",
        "IllegalGpuProcess",
        process.reason() + " on node " + finding.node() + ": " + process.sentence());
  }

  private void raise(GpuMonitoring resource, String type, String reason, String message) {
    LOG.info("{}: {}", reason, message);
    var unused = create(reference(resource), clock.instant() + message, type, reason, message);
  }

  /** Returns false if another try may succeed. */
  private boolean create(
      ObjectReference subject, String key, String type, String reason, String message) {
    String now = Kube.timestamp(clock.instant());
    try {
      onWrite.run();
      client
          .resource(
              new EventBuilder()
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
                  .build())
          .create();
    } catch (KubernetesClientException e) {
      if (e.getCode() != 409) {
        LOG.warn("cannot raise an Event: {}", Text.cause(e));
      }
      return e.getCode() / 100 == 4 && e.getCode() != 429;
    }
    return true;
  }

  private record Key(String node, String id, String firstSeen) {}

  private static Key key(Fleet.Located finding) {
    return new Key(finding.node(), finding.process().id(), finding.process().firstSeen());
  }

  private static ObjectReference reference(GpuMonitoring resource) {
    return new ObjectReferenceBuilder()
        .withApiVersion(resource.getApiVersion())
        .withKind(resource.getKind())
        .withName(resource.getMetadata().getName())
        .withUid(resource.getMetadata().getUid())
        .build();
  }
}
