package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.NodeView;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.PodFacts;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the pods that were on a GPU when it failed. Faults and XID records name them. */
public final class AffectedPods {
  private AffectedPods() {}

  /** Returns the pods that had a process on these devices, or a grant for one, in any poll. */
  public static Stream<PodFacts> on(Predicate<Device> devices, List<NodeView> views) {
    return views.stream()
        .flatMap(view -> Stream.concat(withProcess(devices, view), withGrant(devices, view)));
  }

  /** Returns each pod once, in order, and at most {@link GpuFault#MAX_PODS}. */
  public static List<GpuFault.AffectedPod> of(Stream<PodFacts> pods) {
    return pods.map(pod -> new GpuFault.AffectedPod(pod.namespace(), pod.name(), pod.uid()))
        .distinct()
        .sorted(
            Comparator.comparing(GpuFault.AffectedPod::namespace)
                .thenComparing(GpuFault.AffectedPod::name))
        .limit(GpuFault.MAX_PODS)
        .toList();
  }

  private static Stream<PodFacts> withProcess(Predicate<Device> devices, NodeView view) {
    return view.processes().stream()
        .filter(process -> devices.test(process.process().device()))
        .flatMap(process -> Stream.ofNullable(process.pod()));
  }

  private static Stream<PodFacts> withGrant(Predicate<Device> devices, NodeView view) {
    return view.gpus().stream()
        .flatMap(state -> view.allocationsOn(state.gpu()).stream())
        .filter(allocation -> devices.test(allocation.share().device()))
        .map(Allocation::pod);
  }
}
