package dev.gpumon.node.grants;

import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.NodePod.Container;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.PodFacts;
import java.util.List;
import java.util.Set;

/**
 * Works out each container's grant from every way of handing out GPUs that we know. Each way has
 * its own class in this package, and a new one is added here. It does no I/O.
 */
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
        pod.ownerKind(),
        pod.ownerName(),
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

  /** See {@link DevicePluginGrants#reservedCards}. Other schedulers name their cards themselves. */
  public double reservedCards(NodePod pod) {
    boolean hasInitLimit =
        pod.containers().stream().anyMatch(each -> each.runsFirst() && !each.limits().isEmpty());
    boolean onlyDevicePlugins =
        hasInitLimit
            && pod.claims().findAny().isEmpty()
            && pod.containers().stream()
                .allMatch(each -> vgpu.of(pod, each, /* kubeletNamesDevices= */ true).isEmpty());
    return onlyDevicePlugins ? plugins.reservedCards(pod) : 0;
  }

  public double runningCards(NodePod pod) {
    return plugins.runningCards(pod);
  }

  private Grant of(NodePod pod, Container container) {
    Grant direct = direct(pod, container);
    if (kai.isReservation(pod) && direct instanceof Grant.Held held) {
      // A reservation pod only holds the GPU for other pods. Their fractions are what is allocated.
      return new Grant.Held(
          held.shares().stream().map(share -> Inventory.accessOnly(share.device())).toList(),
          held.complete());
    }
    return direct.plus(kai.of(pod, container));
  }

  /**
   * The grant from the container's own limits and claims. Where a scheduler picks the card, the
   * kubelet's ids are not devices, so they are tried last.
   */
  private Grant direct(NodePod pod, Container container) {
    Grant claimed = dra.of(pod, container);
    Grant fromPlugin = plugins.of(pod, container, claimed instanceof Grant.Held);
    return vgpu.of(pod, container, fromPlugin instanceof Grant.Held held && held.complete())
        .or(() -> alibaba.of(pod, container))
        .orElse(fromPlugin)
        .plus(claimed);
  }
}
