package dev.gpumon.capacity;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.fleet.ListedPod;
import dev.gpumon.verdict.Workload;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Adds up a list of pods as it streams by: what is taken on each node, who holds GPUs, and who
 * waits for them. Not thread-safe.
 */
public final class PodTotals implements Consumer<ListedPod> {
  /**
   * Anyone can make waiting pods, and pad them. So this many characters are kept of all of them.
   */
  private static final int MAX_WAITING_SIZE = 12 << 20;

  private static final int MAX_WAITING_SIZE_OF_NAMESPACE = MAX_WAITING_SIZE / 2;

  /** A pod that is bound to a node, and has GPUs there. */
  public record Holder(
      String namespace, String workload, String pod, String uid, PodRequest request) {}

  /** A waiting pod for which the scheduler keeps room on a node. */
  record Nomination(String uid, String node, int priority, PodRequest request) {}

  /** A running pod's rule against other pods. {@code namespace} is empty if it may reach any. */
  record AntiAffinity(String namespace, ListedPod.Selector selector) {
    boolean mayRepel(WaitingPods pods) {
      Map<String, String> labels = pods.labels();
      return (namespace.isEmpty() || namespace.equals(pods.identity().namespace()))
          && labels.entrySet().containsAll(selector.matchLabels().entrySet())
          && selector.matchExpressions().stream()
              .allMatch(each -> Placement.isMet(each, labels.get(each.key())));
    }
  }

  private static final AntiAffinity AGAINST_ANY_POD =
      new AntiAffinity("", new ListedPod.Selector(Map.of(), List.of()));

  // These two go by the node's name.
  final Map<String, Map<String, Long>> taken = new HashMap<>();
  final Map<String, List<Holder>> holders = new HashMap<>();

  final List<Nomination> nominations = new ArrayList<>();
  final Set<AntiAffinity> antiAffinities = new HashSet<>();
  final TypicalPod typical = new TypicalPod();

  private final Set<String> extraResources;
  private final Map<String, WaitingPods> waiting = new HashMap<>();
  private final Map<PodRequest, PodRequest> requests = new HashMap<>();
  private final Map<String, Integer> sizeByNamespace = new HashMap<>();
  private final Map<String, Instant> lastCreated = new HashMap<>();
  private int size;
  private int omitted;

  /** {@code extraResources} are those of spec.illegalProcesses.extraGpuResources. */
  public PodTotals(Set<String> extraResources) {
    this.extraResources = extraResources;
  }

  @Override
  public void accept(ListedPod pod) {
    boolean bound = !pod.spec().nodeName().isEmpty();
    if (Set.of("Succeeded", "Failed").contains(pod.status().phase())
        || (!bound && pod.metadata().deletionTimestamp() != null)) {
      return;
    }
    PodRequest request = PodRequest.of(pod);
    if (bound) {
      PodRequest.add(
          taken.computeIfAbsent(pod.spec().nodeName(), node -> new HashMap<>()),
          request.amounts(),
          Long::sum);
      pod.spec()
          .affinity()
          .podAntiAffinity()
          .required()
          .forEach(term -> addAntiAffinity(pod, term));
    } else if (!pod.status().nominatedNodeName().isEmpty()) {
      nominations.add(
          new Nomination(
              pod.metadata().uid(),
              pod.status().nominatedNodeName(),
              pod.spec().priority(),
              request));
    }
    String gpuResource = request.gpuResource(extraResources).orElse(null);
    if (gpuResource != null || asksInAnotherWay(pod)) {
      addGpuPod(pod, requests.computeIfAbsent(request, same -> same), gpuResource);
    }
  }

  /** Whether it asks by a claim or as a share, which we cannot count. */
  public static boolean asksInAnotherWay(ListedPod pod) {
    ListedPod.Annotations annotations = pod.metadata().annotations();
    return !pod.spec().resourceClaims().isEmpty()
        || !(annotations.gpuFraction() + annotations.gpuMemory()).isEmpty();
  }

  private void addGpuPod(ListedPod pod, PodRequest request, @Nullable String gpuResource) {
    ListedPod.PodMetadata metadata = pod.metadata();
    String workload = Workload.of(metadata.withoutAnnotations()).id().intern();
    boolean bound = !pod.spec().nodeName().isEmpty();
    if (bound && gpuResource != null) {
      holders
          .computeIfAbsent(pod.spec().nodeName(), node -> new ArrayList<>())
          .add(
              new Holder(
                  metadata.namespace().intern(),
                  workload,
                  metadata.name(),
                  metadata.uid(),
                  request));
      typical.add(gpuResource, request);
    }
    lastCreated.merge(
        metadata.namespace() + "/" + workload,
        requireNonNullElse(metadata.creationTimestamp(), Instant.EPOCH),
        BinaryOperator.maxBy(Comparator.naturalOrder()));
    if (pod.status().phase().equals("Pending") && metadata.deletionTimestamp() == null) {
      addWaiting(WaitingPods.of(pod, workload, request, gpuResource));
    }
  }

  private void addWaiting(WaitingPods pod) {
    String id = pod.id();
    if (waiting.containsKey(id) || hasRoom(pod.identity().namespace(), pod.toString().length())) {
      waiting.merge(id, pod, WaitingPods::plus);
    } else {
      omitted++;
    }
  }

  private void addAntiAffinity(ListedPod pod, ListedPod.PodTerm term) {
    String namespace = pod.metadata().namespace();
    var rule =
        new AntiAffinity(
            term.namespaces().isEmpty() && term.namespaceSelector() == null ? namespace : "",
            term.labelSelector());
    if (!antiAffinities.contains(rule)) {
      antiAffinities.add(hasRoom(namespace, rule.toString().length()) ? rule : AGAINST_ANY_POD);
    }
  }

  private boolean hasRoom(String namespace, int more) {
    if (size + more > MAX_WAITING_SIZE
        || sizeByNamespace.getOrDefault(namespace, 0) + more > MAX_WAITING_SIZE_OF_NAMESPACE) {
      return false;
    }
    size += more;
    sizeByNamespace.merge(namespace, more, Integer::sum);
    return true;
  }

  /** Those that have waited longest come first. */
  public List<WaitingPods> waiting() {
    return waiting.values().stream()
        .sorted(
            Comparator.comparing((WaitingPods pods) -> pods.identity().since())
                .thenComparing(pods -> pods.identity().pod()))
        .toList();
  }

  /** How many waiting pods there was no room to keep. */
  public int omitted() {
    return omitted;
  }

  /** When the workload's newest GPU pod was created. */
  public Optional<Instant> lastCreated(String namespace, String workload) {
    return Optional.ofNullable(lastCreated.get(namespace + "/" + workload));
  }
}
