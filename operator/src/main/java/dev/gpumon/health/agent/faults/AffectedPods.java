package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Who was on a GPU when it failed. */
public final class AffectedPods {
  private AffectedPods() {}

  /** The pods that had a process on these GPUs, or a grant for one. */
  public static List<GpuFault.HitPod> on(Predicate<Gpu> gpus, Stream<NodeView> views) {
    return views
        .flatMap(
            view ->
                Stream.concat(
                    view.processes().stream()
                        .filter(each -> gpus.test(each.gpu()))
                        .flatMap(each -> Stream.ofNullable(each.pod())),
                    view.gpus().stream()
                        .map(GpuState::gpu)
                        .filter(gpus)
                        .flatMap(gpu -> view.allocationsOn(gpu).stream())
                        .map(Allocation::pod)))
        .map(pod -> new GpuFault.HitPod(pod.namespace(), pod.name(), pod.uid()))
        .distinct()
        .sorted(
            Comparator.comparing(GpuFault.HitPod::namespace).thenComparing(GpuFault.HitPod::name))
        .limit(GpuFault.MAX_PODS)
        .toList();
  }
}
