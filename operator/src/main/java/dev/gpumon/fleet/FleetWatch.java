package dev.gpumon.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The operator's cache of the nodes, their agent pods and their reports. Reading it never waits for
 * the API server.
 */
public final class FleetWatch implements AutoCloseable {
  /** An Event that says why the DaemonSet could not create a pod. */
  private record FailedCreate(@Nullable Instant lastTimestamp, String message) {
    private static final Comparator<FailedCreate> BY_TIME =
        Comparator.comparing(
                (FailedCreate event) -> requireNonNullElse(event.lastTimestamp(), Instant.MIN))
            .thenComparing(FailedCreate::message);

    /** The pod's name is new at each try, and would make each try a change of our status. */
    FailedCreate withoutPodName() {
      String cause =
          message.replaceFirst("^.*?Error creating: (pods \"[^\"]*\" is forbidden: )?", "");
      return new FailedCreate(lastTimestamp, Text.printable(cause, 300));
    }
  }

  private final WatchCache<NodeFacts> nodes;
  private final WatchCache<AgentPod> agents;
  private final WatchCache<StoredNodeReport> reports;
  private final WatchCache<FailedCreate> failedCreates;

  /** Starts to watch at once. {@code period} is how long one watch lasts. */
  public FleetWatch(KubernetesClient client, String namespace, Duration period, Runnable onChange) {
    Consumer<String> changed = key -> onChange.run();
    nodes = new WatchCache<>(client, FleetSnapshot.NODES, period, changed);
    agents = new WatchCache<>(client, AgentPod.in(namespace), period, changed);
    reports = new WatchCache<>(client, StoredNodeReport.ESSENTIALS, period, changed);
    failedCreates = new WatchCache<>(client, failedCreatesIn(namespace), period, changed);
  }

  /** When a quota or Pod Security refuses an agent's pod, only an Event says so. */
  private static ResourceQuery<FailedCreate> failedCreatesIn(String namespace) {
    return ResourceQuery.of(
            "the agents' Events",
            ApiPaths.core(namespace, "events"),
            FailedCreate.class,
            FailedCreate::withoutPodName)
        .where(
            "reason=FailedCreate,involvedObject.kind=DaemonSet,involvedObject.name=" + Names.AGENT);
  }

  /** Whether a first list is still under way, and nothing has failed. */
  public boolean loading() {
    return Stream.of(nodes, agents, reports)
            .allMatch(cache -> cache.loading() || cache.problem() == null)
        && Stream.of(nodes, agents, reports, failedCreates).anyMatch(WatchCache::loading);
  }

  /** Throws {@link NotKnownException} while the cache of the nodes is stale. */
  public List<NodeFacts> nodes() {
    return current(nodes);
  }

  /** Throws {@link NotKnownException} while the nodes, the agents or the reports are stale. */
  public FleetSnapshot snapshot() {
    return new FleetSnapshot(
        nodes(),
        current(agents),
        current(reports),
        failedCreates.items().stream()
            .max(FailedCreate.BY_TIME)
            .map(FailedCreate::message)
            .orElse(null));
  }

  private static <T> List<T> current(WatchCache<T> cache) {
    String error = cache.problem();
    if (error != null || !cache.served()) {
      throw new NotKnownException(requireNonNullElse(error, "the CRD GpuNodeReport is missing"));
    }
    return cache.items();
  }

  @Override
  public void close() {
    Stream.of(nodes, agents, reports, failedCreates).forEach(WatchCache::close);
  }
}
