package dev.gpumon.node.pods;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Unreadable;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.verdict.PodFacts;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Watches the pods of the agent's node. The watch may be behind, so {@link #confirmGone} asks the
 * API server again before a process is called an orphan. A pod that cannot be read is a blind spot,
 * and does not affect the others.
 */
public final class PodWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PodWatch.class);
  private static final int MAX_LIVES = 2000;
  private static final String WHAT = "this node's pods";
  private static final Duration MIN_LIST_INTERVAL = Duration.ofSeconds(10);

  /** A watch that has gone silent is noticed after this time. */
  private static final Duration WATCH_PERIOD = Duration.ofMinutes(1);

  /** {@code pod} is null for a pod that cannot be read. */
  private record CachedPod(@Nullable NodePod pod, @Nullable ExporterPod exporter) {
    static CachedPod of(PodJson json) {
      return new CachedPod(NodePod.of(json), json.asExporter().orElse(null));
    }

    static CachedPod unreadable(Unreadable pod) {
      LOG.warn("cannot read pod {}/{}: {}", pod.namespace(), pod.name(), pod.error());
      return new CachedPod(/* pod= */ null, /* exporter= */ null);
    }
  }

  /**
   * Has only fields that always bind, so that a pod that cannot be read is still known to exist.
   */
  private record PodIdentity(Meta metadata) {
    record Meta(String uid, Map<String, String> annotations) {}

    String cgroupUid() {
      return NodePod.cgroupUid(metadata.uid(), metadata.annotations());
    }
  }

  private final KubernetesClient client;
  private final Clock clock;
  private final WatchCache<CachedPod> cache;
  private final ResourceQuery<String> cgroupUidQuery;
  private final Set<String> gone = new HashSet<>();

  /** By UID, also of pods that are gone. Those that were used last come last. */
  private final Map<String, PodLife> lives =
      new LinkedHashMap<>(16, 0.75f, /* accessOrder= */ true);

  private volatile Consumer<String> listener = key -> {};
  private Instant nextList = Instant.MIN;

  public PodWatch(KubernetesClient client, String node, Clock clock) {
    this.client = client;
    this.clock = clock;
    String path = ApiPaths.core(null, "pods");
    String onThisNode = "spec.nodeName=" + node;
    cgroupUidQuery =
        ResourceQuery.of(WHAT, path, PodIdentity.class, PodIdentity::cgroupUid)
            .ifUnreadable(
                pod -> {
                  throw new KubernetesClientException(pod.error());
                })
            .where(onThisNode);
    cache =
        new WatchCache<>(
            client,
            ResourceQuery.of(WHAT, path, PodJson.class, this::remember)
                .ifUnreadable(CachedPod::unreadable)
                .where(onThisNode),
            WATCH_PERIOD,
            key -> listener.accept(key));
  }

  /**
   * Runs the action when a pod with a resource claim appears or changes. Its claim may be waiting
   * for the agent to close a GPU.
   */
  public void onPodWithClaim(Runnable action) {
    listener =
        key -> {
          if (cache
              .get(key)
              .map(CachedPod::pod)
              .flatMap(pod -> pod.claims().findAny())
              .isPresent()) {
            action.run();
          }
        };
  }

  private CachedPod remember(PodJson json) {
    synchronized (lives) {
      lives.merge(json.metadata().uid(), PodLife.of(json, clock.instant()), PodLife::then);
      if (lives.size() > MAX_LIVES) {
        lives.remove(lives.keySet().iterator().next());
      }
    }
    return CachedPod.of(json);
  }

  /** Empty for a pod that the watch has never shown. Thread-safe. */
  public Optional<PodLife> lifeOf(PodFacts pod) {
    boolean exists =
        cache
            .get(pod.qualifiedName())
            .map(CachedPod::pod)
            .filter(found -> found.uid().equals(pod.uid()))
            .isPresent();
    synchronized (lives) {
      return Optional.ofNullable(lives.get(pod.uid())).map(life -> exists ? life : life.gone());
    }
  }

  public boolean hasSynced() {
    return cache.listed();
  }

  /** The pods that could be read, in a stable order. */
  public List<NodePod> pods() {
    return cache.items().stream()
        .flatMap(cached -> Stream.ofNullable(cached.pod()))
        .sorted(Comparator.comparing(NodePod::uid))
        .toList();
  }

  /**
   * The node's dcgm-exporter. Anyone can give a pod the exporter's label, so only one in the GPU
   * Operator's namespace counts. Thread-safe.
   */
  public Optional<ExporterPod> exporter(String namespace) {
    return cache.items().stream()
        .flatMap(cached -> Stream.ofNullable(cached.exporter()))
        .filter(pod -> pod.namespace().equals(namespace))
        .reduce(ExporterPod::later);
  }

  /** Whether the watch is in touch with the API server. */
  public boolean isCurrent() {
    return cache.problem() == null;
  }

  /** Why {@link #pods} may be wrong or incomplete. */
  public @Nullable String problem() {
    String watchProblem = cache.problem();
    if (watchProblem != null) {
      return watchProblem;
    }
    long unreadable = cache.items().stream().filter(cached -> cached.pod() == null).count();
    return unreadable == 0
        ? null
        : "cannot read " + unreadable + " of " + WHAT + "; the agent's log says why";
  }

  /**
   * Takes the UIDs of pods whose processes were just seen, and returns those that the API server
   * certainly does not have. Not thread-safe.
   */
  public Set<String> confirmGone(Set<String> cgroupUids) {
    gone.retainAll(cgroupUids);
    if (!gone.containsAll(cgroupUids) && isCurrent() && clock.instant().isAfter(nextList)) {
      try {
        Set<String> absent = new HashSet<>(cgroupUids);
        cgroupUidQuery.forEach(client, absent::remove);
        gone.addAll(absent);
      } catch (KubernetesClientException e) {
        LOG.warn("cannot list this node's pods: {}", Text.cause(e));
      }
      nextList = clock.instant().plus(MIN_LIST_INTERVAL);
    }
    return Set.copyOf(gone);
  }

  @Override
  public void close() {
    cache.close();
  }
}
