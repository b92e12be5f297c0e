package dev.gpumon.app.operator.status;

import static java.util.stream.Collectors.toCollection;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.LastWrite;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.OperatorMetrics;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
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
 * The one writer of the resource's status. It writes only what differs, and at most once a second.
 * For one thread.
 */
public final class StatusWriter {
  /** Each write brings a reconcile, which in a busy fleet would bring the next write. */
  public static final Duration PAUSE = Duration.ofSeconds(1);

  private final KubernetesClient client;
  private final Events events;
  private final OperatorMetrics metrics;
  private final Clock clock;
  private final LastWrite<GpuMonitoringStatus> last;
  private Instant next = Instant.MIN;

  /** The reasons of the stalls that have had their Event; null until the stored status is read. */
  private @Nullable Set<String> announced;

  public StatusWriter(
      KubernetesClient client, Events events, OperatorMetrics metrics, Clock clock) {
    this.client = client;
    this.events = events;
    this.metrics = metrics;
    this.clock = clock;
    this.last = new LastWrite<>(clock);
  }

  /** Returns false if the write has to wait. */
  public boolean write(StoredGpuMonitoring resource, GpuMonitoringStatus status, Results results) {
    GpuMonitoringStatus before = resource.status();
    announce(resource, status, results);
    if (last.holds(status, before)) {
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
      String stored = client.raw(StoredGpuMonitoring.PATH + "/status", "PUT", body.toString());
      metrics.wrote();
      last.record(status, stored == null ? null : StoredGpuMonitoring.parse(stored).status());
    } catch (KubernetesClientException e) {
      // The resource has changed since we read it. A webhook can give this code too.
      if (e.getCode() == 409
          && e.getStatus() != null
          && "Conflict".equals(e.getStatus().getReason())) {
        return false;
      }
      throw e;
    }
    return true;
  }

  /** Before the write, which may fail. Stalled shows one stall, and a rollback may be behind it. */
  private void announce(StoredGpuMonitoring resource, GpuMonitoringStatus status, Results results) {
    Map<String, String> stalls = new TreeMap<>();
    results
        .applied()
        .flatMap(each -> Stream.ofNullable(each.plan().stall()))
        .filter(stall -> !stall.isMistake())
        .forEach(stall -> stalls.put(stall.reason(), stall.text()));
    Statuses.find(status, Statuses.STALLED)
        .ifPresent(stall -> stalls.put(stall.getReason(), stall.getMessage()));
    Set<String> known =
        announced != null
            ? announced
            : Stream.ofNullable(resource.status())
                .flatMap(old -> Stream.ofNullable(old.conditions()))
                .flatMap(List::stream)
                .map(Condition::getReason)
                .collect(toCollection(HashSet::new));
    stalls.forEach(
        (reason, message) -> {
          if (known.add(reason)) {
            events.warn(Events.about(resource), reason, message);
          }
        });
    if (results.failures().isEmpty()) {
      known.retainAll(stalls.keySet());
    }
    announced = known;
  }
}
