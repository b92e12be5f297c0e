package dev.gpumon.app.operator.status;

import static java.util.stream.Collectors.toCollection;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.LastWrite;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.EventRecorder;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.PartResults;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The only writer of the GpuMonitoring's status. It writes only when the status differs, and at
 * most once a second. It also raises an Event for each new stall. Not thread-safe.
 */
public final class StatusWriter {
  /** Each write brings a reconcile, which in a busy fleet would bring the next write. */
  public static final Duration MIN_INTERVAL = Duration.ofSeconds(1);

  private static final ResourceDefinitionContext KIND =
      ResourceDefinitionContext.fromResourceType(GpuMonitoring.class);

  private final KubernetesClient client;
  private final EventRecorder events;
  private final Runnable onWrite;
  private final Clock clock;
  private final LastWrite<GpuMonitoringStatus> lastWrite;
  private Instant notBefore = Instant.MIN;

  /** The reasons of the stalls that have had their Event; null until the stored status is read. */
  private @Nullable Set<String> raisedStalls;

  public StatusWriter(
      KubernetesClient client, EventRecorder events, Runnable onWrite, Clock clock) {
    this.client = client;
    this.events = events;
    this.onWrite = onWrite;
    this.clock = clock;
    this.lastWrite = new LastWrite<>(clock);
  }

  /** Returns false if the write has to wait. */
  public boolean write(
      StoredGpuMonitoring resource, GpuMonitoringStatus status, PartResults results) {
    GpuMonitoringStatus before = resource.status();
    // The Events come first, because the write may fail.
    raiseNewStalls(resource, status, results);
    if (lastWrite.holds(status, before)) {
      return true;
    }
    boolean sameSpec =
        before != null && Objects.equals(before.observedGeneration(), status.observedGeneration());
    if (sameSpec && clock.instant().isBefore(notBefore)) {
      return false;
    }
    notBefore = clock.instant().plus(MIN_INTERVAL);
    try {
      lastWrite.record(status, update(resource, status).status());
      onWrite.run();
      return true;
    } catch (KubernetesClientException e) {
      if (isConflict(e)) {
        return false;
      }
      if (e.getCode() == 404) {
        // The resource is gone, so nobody reads an old status.
        return true;
      }
      throw e;
    }
  }

  /** The resource stays untyped, since its spec may hold a value that we cannot bind. */
  private StoredGpuMonitoring update(StoredGpuMonitoring resource, GpuMonitoringStatus status) {
    var object =
        Kube.SERIALIZATION.convertValue(resource.object(), GenericKubernetesResource.class);
    object.getMetadata().setManagedFields(List.of());
    object.setAdditionalProperty("status", Kube.SERIALIZATION.convertValue(status, JsonNode.class));
    GenericKubernetesResource stored =
        client.genericKubernetesResources(KIND).resource(object).updateStatus();
    return StoredGpuMonitoring.parse(Kube.SERIALIZATION.asJson(stored));
  }

  /** Whether the resource has changed since we read it. A webhook can answer 409 too. */
  private static boolean isConflict(KubernetesClientException e) {
    return e.getCode() == 409
        && e.getStatus() != null
        && "Conflict".equals(e.getStatus().getReason());
  }

  private void raiseNewStalls(
      StoredGpuMonitoring resource, GpuMonitoringStatus status, PartResults results) {
    Map<String, String> stalls = stalls(status, results);
    Set<String> raised = raisedStalls != null ? raisedStalls : storedReasons(resource);
    stalls.forEach(
        (reason, message) -> {
          if (raised.add(reason)) {
            events.raiseStall(Events.about(resource), reason, message);
          }
        });
    // A failed part may only hide its stall, which must not get a second Event when it shows again.
    if (results.failures().isEmpty()) {
      raised.retainAll(stalls.keySet());
    }
    raisedStalls = raised;
  }

  /**
   * Returns the messages by reason. The condition Stalled shows only one stall, and a rollback may
   * be hidden behind it, so the plans are asked too.
   */
  private static Map<String, String> stalls(GpuMonitoringStatus status, PartResults results) {
    Map<String, String> stalls = new TreeMap<>();
    results
        .applied()
        .flatMap(applied -> Stream.ofNullable(applied.plan().stall()))
        .filter(stall -> !stall.isUserError())
        .forEach(stall -> stalls.put(stall.reason(), stall.text()));
    Statuses.find(status, ConditionUpdate.STALLED)
        .ifPresent(stall -> stalls.put(stall.getReason(), stall.getMessage()));
    return stalls;
  }

  /** A stall that the stored status shows has had its Event from an earlier operator. */
  private static Set<String> storedReasons(StoredGpuMonitoring resource) {
    return Stream.ofNullable(resource.status())
        .flatMap(status -> Stream.ofNullable(status.conditions()))
        .flatMap(List::stream)
        .map(Condition::getReason)
        .collect(toCollection(HashSet::new));
  }
}
