package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.PodFacts;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the pods that were on a GPU when it failed. Faults and XID records name them. */
public final class AffectedPods {
  private AffectedPods() {}

  /**
   * Returns the pods that had a process on these GPUs, or a grant for one, in any of the polls. It
   * returns at most {@link GpuFault#MAX_PODS}.
   */
  public static List<GpuFault.AffectedPod> on(Predicate<Gpu> gpus, Stream<NodeView> views) {
    return views
        .flatMap(view -> Stream.concat(withProcess(gpus, view), withGrant(gpus, view)))
        .map(pod -> new GpuFault.AffectedPod(pod.namespace(), pod.name(), pod.uid()))
        .distinct()
        .sorted(
            Comparator.comparing(GpuFault.AffectedPod::namespace)
                .thenComparing(GpuFault.AffectedPod::name))
        .limit(GpuFault.MAX_PODS)
        .toList();
  }

  private static Stream<PodFacts> withProcess(Predicate<Gpu> gpus, NodeView view) {
    return view.processes().stream()
        .filter(process -> gpus.test(process.gpu()))
        .flatMap(process -> Stream.ofNullable(process.pod()));
  }

  private static Stream<PodFacts> withGrant(Predicate<Gpu> gpus, NodeView view) {
    return view.gpus().stream()
        .map(GpuState::gpu)
        .filter(gpus)
        .flatMap(gpu -> view.allocationsOn(gpu).stream())
        .map(Allocation::pod);
  }
}
