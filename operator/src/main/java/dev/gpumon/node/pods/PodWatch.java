package dev.gpumon.node.pods;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.ExporterPod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * This node's pods, from a watch. What it holds may be stale, so absence is checked with a fresh
 * list.
 */
public final class PodWatch implements AutoCloseable {
  private static final Duration LIST_PAUSE = Duration.ofSeconds(10);

  /** A watch that has gone silent is noticed after this time. */
  private static final Duration PERIOD = Duration.ofMinutes(1);

  private record Kept(NodePod pod, @Nullable ExporterPod exporter) {}

  private final KubernetesClient client;
  private final Clock clock;
  private final ResourceQuery<Kept> source;
  private final AtomicBoolean changed = new AtomicBoolean(true);
  private final WatchCache<Kept> mirror;
  private final Set<String> gone = new HashSet<>();
  private List<NodePod> pods = List.of();
  private volatile Consumer<String> listener = key -> {};
  private Instant nextList = Instant.MIN;

  public PodWatch(KubernetesClient client, String node, Clock clock) {
    this.client = client;
    this.clock = clock;
    source =
        new ResourceQuery<Kept>(
                "this node's pods",
                Kube.path(null, "pods"),
                NodePod.FIELDS.and(ExporterPod.FIELDS),
                PodWatch::keep)
            .where("spec.nodeName=" + node);
    mirror =
        new WatchCache<>(
            client,
            source,
            PERIOD,
            key -> {
              changed.set(true);
              listener.accept(key);
            });
  }

  /**
   * Runs this when a pod with a resource claim comes or changes: its claim may be waiting for us to
   * let go of a GPU.
   */
  public void onClaimant(Runnable action) {
    listener =
        key ->
            mirror
                .get(key)
                .filter(
                    kept ->
                        kept.pod().containers().stream()
                            .anyMatch(container -> !container.claims().isEmpty()))
                .ifPresent(kept -> action.run());
  }

  private static Kept keep(JsonNode pod) {
    boolean exporter =
        Set.of(ExporterPod.NAME, ExporterPod.DRA_NAME)
            .contains(pod.at("/metadata/labels/app").asText());
    return new Kept(NodePod.of(pod), exporter ? ExporterPod.of(pod) : null);
  }

  public boolean hasSynced() {
    return mirror.listed();
  }

  /** The same list for as long as nothing that we keep has changed. */
  public List<NodePod> pods() {
    if (changed.getAndSet(false)) {
      List<NodePod> now =
          mirror.items().stream()
              .map(Kept::pod)
              .sorted(Comparator.comparing(NodePod::uid))
              .toList();
      pods = now.equals(pods) ? pods : now;
    }
    return pods;
  }

  /**
   * Anyone can give a pod the exporter's label, so only one in the GPU Operator's namespace counts.
   * For any thread.
   */
  public Optional<ExporterPod> exporter(String namespace) {
    return mirror.items().stream()
        .flatMap(kept -> Stream.ofNullable(kept.exporter()))
        .filter(pod -> pod.namespace().equals(namespace))
        .reduce(ExporterPod::later);
  }

  public @Nullable String problem() {
    return mirror.problem();
  }

  /** Which of these pods, whose processes we have just seen, the API server is sure not to have. */
  public Set<String> confirmGone(Set<String> cgroupUids) {
    gone.retainAll(cgroupUids);
    if (!gone.containsAll(cgroupUids) && problem() == null && clock.instant().isAfter(nextList)) {
      try {
        Set<String> absent = new HashSet<>(cgroupUids);
        ApiStream.list(
            client,
            source.path(),
            NodePod.FIELDS,
            pod -> absent.remove(NodePod.of(pod).cgroupUid()));
        gone.addAll(absent);
      } catch (KubernetesClientException e) {
        LoggerFactory.getLogger(PodWatch.class)
            .warn("cannot list this node's pods: {}", Text.cause(e));
      }
      nextList = clock.instant().plus(LIST_PAUSE);
    }
    return Set.copyOf(gone);
  }

  @Override
  public void close() {
    mirror.close();
  }
}
