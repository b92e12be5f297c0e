package dev.gpumon.capacity;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tries one kind of waiting pod on every node that has its GPU resource. Pure. */
final class NodeTrial {
  /**
   * Nodes whose free GPUs the pod cannot use, all for one reason. {@code detail} tells such groups
   * apart.
   */
  static final class Blocked {
    final WaitReason reason;
    final String detail;
    final int firstNode;
    int nodes;
    long gpus;

    /** Whether one of them has as many free as the pod needs. */
    boolean hasEnough;

    private Blocked(WaitReason reason, String detail, int firstNode) {
      this.reason = reason;
      this.detail = detail;
      this.firstNode = firstNode;
    }
  }

  final ClusterRoom room;
  final WaitingPods pods;
  final String gpuResource;
  final List<Blocked> blocked = new ArrayList<>();

  /** How many such pods fit now. */
  long slots;

  /** The first node that has room, or -1. */
  int firstWithRoom = -1;

  private final Placement.@Nullable Bar[] bars;
  private final String[] resources;
  private final long[] needed;
  private final long[][] free;
  private final long[] freeGpus;

  NodeTrial(ClusterRoom room, WaitingPods pods, String gpuResource) {
    this.room = room;
    this.pods = pods;
    this.gpuResource = gpuResource;
    bars = room.bars(pods.placement());
    resources = pods.request().amounts().keySet().toArray(String[]::new);
    needed = Stream.of(resources).mapToLong(pods.request()::amount).toArray();
    free =
        Stream.of(resources).map(resource -> room.freeFor(pods, resource)).toArray(long[][]::new);
    freeGpus = room.freeFor(pods, gpuResource);
    long gpus = pods.request().amount(gpuResource);
    for (int node : room.offering(gpuResource)) {
      if (freeGpus[node] > 0) {
        tryOn(node, gpus);
      }
    }
  }

  private void tryOn(int node, long gpus) {
    Placement.Bar bar = bars[node];
    if (bar != null) {
      block(reasonOf(bar), bar.detail(), node, gpus);
      return;
    }
    if (freeGpus[node] < gpus) {
      block(WaitReason.Fragmented, "", node, gpus);
      return;
    }
    long fit = Long.MAX_VALUE;
    for (int each = 0; each < needed.length; each++) {
      if (free[each][node] < needed[each]) {
        block(WaitReason.Stranded, resources[each], node, gpus);
        return;
      }
      fit = Math.min(fit, free[each][node] / needed[each]);
    }
    slots += fit;
    firstWithRoom = firstWithRoom < 0 ? node : firstWithRoom;
  }

  private static WaitReason reasonOf(Placement.Bar bar) {
    return switch (bar.kind()) {
      case LABEL ->
          GpuModels.LABELS.contains(bar.detail()) ? WaitReason.WrongModel : WaitReason.Selector;
      case CORDON -> WaitReason.Cordoned;
      case TAINT -> WaitReason.Tainted;
    };
  }

  private void block(WaitReason reason, String detail, int node, long gpus) {
    Blocked group = null;
    for (int each = 0; each < blocked.size() && group == null; each++) {
      group =
          blocked.get(each).reason == reason && blocked.get(each).detail.equals(detail)
              ? blocked.get(each)
              : null;
    }
    if (group == null) {
      group = new Blocked(reason, detail, node);
      blocked.add(group);
    }
    group.nodes++;
    group.gpus += freeGpus[node];
    group.hasEnough |= freeGpus[node] >= gpus;
  }

  boolean mayGoTo(int node) {
    return bars[node] == null;
  }

  /** The nodes that have its GPU resource and its labels, whatever their cordons and taints. */
  IntStream selectedNodes() {
    return IntStream.of(room.offering(gpuResource)).filter(node -> unmetLabel(node) == null);
  }

  @Nullable String unmetLabel(int node) {
    Placement.Bar bar = bars[node];
    return bar != null && bar.kind() == Placement.Bar.Kind.LABEL ? bar.detail() : null;
  }

  long free(int node, String resource) {
    return Math.max(0, free[List.of(resources).indexOf(resource)][node]);
  }

  /** Whether it would fit on the node if these pods were gone. */
  boolean fitsWithout(int node, List<ClusterRoom.IdleHolder> holders) {
    for (int each = 0; each < needed.length; each++) {
      long then = free[each][node];
      for (ClusterRoom.IdleHolder holder : holders) {
        then += holder.pod().request().amount(resources[each]);
      }
      if (then < needed[each]) {
        return false;
      }
    }
    return true;
  }

  /** The one model that would suit it, or {@link GpuModels#ANY}. */
  String model() {
    return room.modelFor(pods.placement(), gpuResource, this::findModel);
  }

  private String findModel() {
    List<String> models =
        selectedNodes()
            .mapToObj(node -> room.model(node, gpuResource))
            .distinct()
            .limit(2)
            .toList();
    return models.size() == 1 ? models.get(0) : GpuModels.ANY;
  }
}
