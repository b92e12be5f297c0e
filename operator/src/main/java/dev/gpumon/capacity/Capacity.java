package dev.gpumon.capacity;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toCollection;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeOffer;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs of one model in one pool, in the units that pods ask for: cards, MIG instances or
 * replicas. Each is held, free, stranded or unavailable. Pure.
 *
 * @param idle those of the held that are idle
 * @param stranded free, on a node without the CPU or memory that a typical pod takes for a GPU
 * @param unavailable broken, or not held on a node that is cordoned or down
 * @param fits for each shape that was asked about, how many such pods fit now
 */
public record Capacity(
    Key key,
    long gpus,
    long held,
    long idle,
    long free,
    long stranded,
    long unavailable,
    List<Long> fits) {
  public record Key(String model, String pool, String resource) {}

  /**
   * What to count.
   *
   * @param wanted takes a card's whole name, and a GPU resource
   * @param shapes given a GPU resource, the pods to try
   */
  public record Question(
      String poolLabel,
      Set<String> extraResources,
      BiPredicate<String, String> wanted,
      Function<String, List<PodRequest>> shapes) {}

  public static List<Capacity> of(ClusterRoom room, Question question) {
    Map<Key, Capacity> rows = new HashMap<>();
    for (String resource : room.devices()) {
      if (GpuResources.Scheme.KUBELET.has(resource)
          || question.extraResources().contains(resource)) {
        List<PodRequest> shapes = question.shapes().apply(resource);
        PodRequest typical = typicalPod(room, resource, 1);
        for (int node : room.offering(resource)) {
          if (question.wanted().test(room.card(node), resource)) {
            var key =
                new Key(
                    room.model(node, resource),
                    room.nodes.get(node).labels().getOrDefault(question.poolLabel(), ""),
                    resource);
            rows.merge(key, ofNode(room, node, key, typical, shapes), Capacity::plus);
          }
        }
      }
    }
    return rows.values().stream()
        .sorted(
            Comparator.comparing((Capacity row) -> row.key.model())
                .thenComparing(row -> row.key.pool())
                .thenComparing(row -> row.key.resource()))
        .toList();
  }

  /** A pod with this many GPUs, and for each the median CPU and memory of the running pods. */
  public static PodRequest typicalPod(ClusterRoom room, String resource, long gpus) {
    return room.pods.typical.of(resource, gpus);
  }

  private static Capacity ofNode(
      ClusterRoom room, int node, Key key, PodRequest typical, List<PodRequest> shapes) {
    NodeFacts facts = room.nodes.get(node);
    String resource = key.resource();
    long gpus = facts.offer().installed(resource);
    long held = Math.min(gpus, room.taken(node, resource));
    long idle =
        room.idleHolders(node).stream()
            .mapToLong(holder -> holder.pod().request().amount(resource))
            .sum();
    boolean closed =
        facts.cordoned() || facts.offer().taints().stream().anyMatch(NodeOffer.Taint::marksTrouble);
    // The device plugin may go on offering a card that we know to be broken.
    long working =
        closed
            ? 0
            : Math.max(
                0,
                Math.min(
                    room.free(resource)[node],
                    gpus - held - brokenAndFree(room.report(node), gpus)));
    long free = Math.min(working, fit(room, node, typical));
    List<Long> fits =
        shapes.stream()
            .map(shape -> Math.min(working / shape.amount(resource), fit(room, node, shape)))
            .toList();
    return new Capacity(
        key, gpus, held, Math.min(held, idle), free, working - free, gpus - held - working, fits);
  }

  /** In the node's units, of which a shared or partitioned card has several. */
  private static long brokenAndFree(@Nullable NodeStatus report, long units) {
    if (report == null || report.faults() == null || report.faults().isEmpty()) {
      return 0;
    }
    if (report.faults().stream().anyMatch(GpuFault::hitsWholeNode)) {
      return units;
    }
    Set<String> broken =
        report.faults().stream()
            .flatMap(fault -> Stream.ofNullable(fault.gpuUuid()))
            .collect(toCollection(HashSet::new));
    requireNonNullElse(report.holders(), List.<GpuHolder>of())
        .forEach(holder -> broken.remove(holder.gpuUuid()));
    return broken.size() * Math.max(1, units / Math.max(1, report.gpuCount()));
  }

  private static long fit(ClusterRoom room, int node, PodRequest request) {
    return request.amounts().entrySet().stream()
        .mapToLong(need -> Math.max(0, room.free(need.getKey())[node]) / need.getValue())
        .min()
        .orElse(0);
  }

  public Capacity plus(Capacity other) {
    return new Capacity(
        key,
        gpus + other.gpus,
        held + other.held,
        idle + other.idle,
        free + other.free,
        stranded + other.stranded,
        unavailable + other.unavailable,
        IntStream.range(0, fits.size())
            .mapToObj(shape -> fits.get(shape) + other.fits.get(shape))
            .toList());
  }
}
