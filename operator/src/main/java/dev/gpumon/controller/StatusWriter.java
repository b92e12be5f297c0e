package dev.gpumon.controller;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.controller.apply.Events;
import dev.gpumon.controller.status.Statuses;
import dev.gpumon.fleet.Monitoring;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The one writer of the resource's status. It writes only what differs, and at most once a second.
 * For one thread.
 */
final class StatusWriter {
  /** Each write brings a reconcile, which in a busy fleet would bring the next write. */
  static final Duration PAUSE = Duration.ofSeconds(1);

  private final KubernetesClient client;
  private final Events events;
  private final OperatorMetrics metrics;
  private final Clock clock;
  private Instant next = Instant.MIN;

  /**
   * Our last write, and what the server made of it: an older CRD drops the fields that it lacks.
   */
  private List<@Nullable GpuMonitoringStatus> last = List.of();

  StatusWriter(KubernetesClient client, Events events, OperatorMetrics metrics, Clock clock) {
    this.client = client;
    this.events = events;
    this.metrics = metrics;
    this.clock = clock;
  }

  /** Returns false if the write has to wait. */
  boolean write(Monitoring resource, GpuMonitoringStatus status) {
    GpuMonitoringStatus before = resource.status();
    if (status.equals(before) || last.equals(Arrays.asList(status, before))) {
      return true;
    }
    if (before != null
        && Objects.equals(before.observedGeneration(), status.observedGeneration())
        && clock.instant().isBefore(next)) {
      return false;
    }
    next = clock.instant().plus(PAUSE);
    // Only the status counts, and the spec may hold what we cannot bind.
    ObjectNode body = resource.object().deepCopy();
    body.withObjectProperty("metadata").remove("managedFields");
    body.set("status", Kube.SERIALIZATION.convertValue(status, JsonNode.class));
    try {
      String stored = client.raw(Monitoring.PATH + "/status", "PUT", body.toString());
      metrics.wrote();
      last = Arrays.asList(status, stored == null ? null : Monitoring.parse(stored).status());
    } catch (KubernetesClientException e) {
      // The resource has changed since we read it. A webhook can give this code too.
      if (e.getCode() == 409
          && e.getStatus() != null
          && "Conflict".equals(e.getStatus().getReason())) {
        return false;
      }
      throw e;
    }
    Statuses.find(status, Statuses.STALLED)
        .filter(
            stall ->
                !Statuses.find(before, Statuses.STALLED)
                    .map(Condition::getReason)
                    .equals(Optional.of(stall.getReason())))
        .ifPresent(
            stall -> events.warn(Events.about(resource), stall.getReason(), stall.getMessage()));
    return true;
  }
}
