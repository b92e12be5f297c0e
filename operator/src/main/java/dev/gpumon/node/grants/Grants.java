package dev.gpumon.node.grants;

import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.NodePod.Member;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.PodFacts;
import java.util.List;
import java.util.Set;

/** Works out each container's grant from every scheme that we know. Pure. */
public final class Grants {
  private final DevicePluginGrants plugins;
  private final DraGrants dra;
  private final VgpuGrants vgpu;
  private final AlibabaGrants alibaba;
  private final KaiGrants kai;

  public Grants(
      GrantInputs inputs,
      List<Gpu> gpus,
      Set<String> extraResources,
      Set<String> reservationNamespaces) {
    var inventory = new Inventory(gpus);
    plugins = new DevicePluginGrants(inventory, inputs.kubelet(), extraResources);
    dra = new DraGrants(inventory, inputs.claims(), inputs.kubelet());
    vgpu = new VgpuGrants(inventory, inputs.kubelet());
    alibaba = new AlibabaGrants(inventory);
    kai = new KaiGrants(inventory, inputs.pods(), reservationNamespaces, this::direct);
  }

  public PodFacts factsOf(NodePod pod) {
    return new PodFacts(
        pod.uid(),
        pod.namespace(),
        pod.name(),
        pod.labels(),
        pod.workloadKind(),
        pod.workloadName(),
        pod.finished(),
        pod.containers().stream()
            .map(
                container ->
                    new PodFacts.Container(
                        container.name(),
                        container.privileged(),
                        container.visibleDevices(),
                        of(pod, container)))
            .toList());
  }

  private Grant of(NodePod pod, Member container) {
    Grant direct = direct(pod, container);
    if (kai.isReservation(pod) && direct instanceof Grant.Held held) {
      // It only holds the GPU for others, whose fractions are the allocation.
      return new Grant.Held(
          held.shares().stream().map(share -> Inventory.accessOnly(share.device())).toList(),
          held.complete());
    }
    return direct.plus(kai.of(pod, container));
  }

  /** Where a scheduler picks the card, the kubelet's ids are not devices, so they come last. */
  private Grant direct(NodePod pod, Member container) {
    Grant claimed = dra.of(pod, container);
    Grant plugged = plugins.of(pod, container, claimed instanceof Grant.Held);
    return vgpu.of(pod, container, plugged instanceof Grant.Held held && held.complete())
        .or(() -> alibaba.of(pod, container))
        .orElse(plugged)
        .plus(claimed);
  }
}
