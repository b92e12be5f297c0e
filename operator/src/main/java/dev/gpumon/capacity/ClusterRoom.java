package dev.gpumon.capacity;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * What is free on each node, as the scheduler sees it, with what the agents know beside that. Nodes
 * go by their place in one list, so that thousands of pods can each be tried on thousands of nodes.
 * Not thread-safe.
 */
public final class ClusterRoom {
  private static final int MAX_CACHED_PLACEMENTS = 64;

  /** A pod all of whose GPUs are idle. */
  public record IdleHolder(PodTotals.Holder pod, Instant since) {}

  final List<NodeFacts> nodes;
  final PodTotals pods;

  private final Map<String, NodeStatus> reports;
  private final Map<String, Integer> places = new HashMap<>();
  private final Map<String, long[]> free = new HashMap<>();
  private final Map<String, int[]> offering = new HashMap<>();
  private final Map<Placement, Placement.@Nullable Bar[]> bars = new HashMap<>();
  private final Map<String, @Nullable String[]> models = new HashMap<>();
  private final Map<Map.Entry<Placement, String>, String> modelsByPlacement = new HashMap<>();
  private final SortedSet<String> devices = new TreeSet<>();
  private final List<List<IdleHolder>> idleHolders = new ArrayList<>();

  /** {@code reports} are by node, and only the current ones. */
  public ClusterRoom(Collection<NodeFacts> nodes, PodTotals pods, Map<String, NodeStatus> reports) {
    this.nodes = nodes.stream().sorted(Comparator.comparing(NodeFacts::name)).toList();
    this.pods = pods;
    this.reports = reports;
    for (NodeFacts node : this.nodes) {
      places.put(node.name(), places.size());
      devices.addAll(node.resources());
      idleHolders.add(findIdleHolders(node.name()));
    }
  }

  private List<IdleHolder> findIdleHolders(String node) {
    List<GpuHolder> reported =
        Optional.ofNullable(reports.get(node)).map(NodeStatus::currentHolders).orElse(List.of());
    List<IdleHolder> idle = new ArrayList<>();
    for (PodTotals.Holder pod : pods.holders.getOrDefault(node, List.of())) {
      List<GpuHolder> own =
          reported.stream().filter(holder -> pod.uid().equals(holder.podUid())).toList();
      if (!own.isEmpty() && own.stream().allMatch(holder -> holder.idleSince() != null)) {
        idle.add(
            new IdleHolder(
                pod,
                Collections.max(
                    own.stream()
                        .map(holder -> Instant.parse(requireNonNull(holder.idleSince())))
                        .toList())));
      }
    }
    return idle.isEmpty() ? List.of() : idle;
  }

  List<IdleHolder> idleHolders(int node) {
    return idleHolders.get(node);
  }

  @Nullable NodeStatus report(int node) {
    return reports.get(nodes.get(node).name());
  }

  /** The node's worst fault, such as "GPU 1 fell off the bus (XID 79)". */
  Optional<String> fault(int node) {
    return Optional.ofNullable(nodes.get(node).marks().health())
        .filter(health -> health.is(false))
        .map(NodeMarks.Health::message)
        .or(
            () ->
                Stream.ofNullable(report(node))
                    .flatMap(report -> Stream.ofNullable(report.faults()))
                    .flatMap(List::stream)
                    .map(GpuFault::message)
                    .findFirst())
        .map(message -> StringUtils.removeEnd(Text.firstSentence(message), "."));
  }

  /** The nodes that have some of this resource, healthy or not. */
  int[] offering(String resource) {
    return offering.computeIfAbsent(
        resource,
        name ->
            IntStream.range(0, nodes.size())
                .filter(node -> nodes.get(node).offer().installed(name) > 0)
                .toArray());
  }

  /** The extended resources that some node has. */
  SortedSet<String> devices() {
    return devices;
  }

  long taken(int node, String resource) {
    return pods.taken.getOrDefault(nodes.get(node).name(), Map.of()).getOrDefault(resource, 0L);
  }

  /** By node. It is below zero where pods hold more than is allocatable now. */
  long[] free(String resource) {
    return free.computeIfAbsent(
        resource,
        name ->
            IntStream.range(0, nodes.size())
                .mapToLong(node -> nodes.get(node).offer().allocatable(name) - taken(node, name))
                .toArray());
  }

  /**
   * Less the room that the scheduler keeps for other waiting pods of the same or a higher priority.
   */
  long[] freeFor(WaitingPods waiting, String resource) {
    long[] amounts = pods.nominations.isEmpty() ? free(resource) : free(resource).clone();
    for (PodTotals.Nomination other : pods.nominations) {
      Integer node = places.get(other.node());
      if (node != null
          && other.priority() >= waiting.priority()
          && !other.uid().equals(waiting.identity().uid())) {
        amounts[node] -= other.request().amount(resource);
      }
    }
    return amounts;
  }

  /** By node; null where a pod may go. */
  Placement.@Nullable Bar[] bars(Placement placement) {
    if (bars.size() > MAX_CACHED_PLACEMENTS) {
      bars.clear();
    }
    return bars.computeIfAbsent(
        placement, wanted -> nodes.stream().map(wanted::barOn).toArray(Placement.Bar[]::new));
  }

  /**
   * Thousands of waiting pods may have one placement, and finding its model looks at every node.
   */
  String modelFor(Placement placement, String resource, Supplier<String> find) {
    if (modelsByPlacement.size() > MAX_CACHED_PLACEMENTS) {
      modelsByPlacement.clear();
    }
    return modelsByPlacement.computeIfAbsent(Map.entry(placement, resource), key -> find.get());
  }

  String card(int node) {
    return GpuModels.card(nodes.get(node), report(node));
  }

  String model(int node, String resource) {
    @Nullable String[] names = models.computeIfAbsent(resource, any -> new String[nodes.size()]);
    if (names[node] == null) {
      names[node] = GpuModels.shortName(card(node), resource).intern();
    }
    return requireNonNull(names[node]);
  }
}
