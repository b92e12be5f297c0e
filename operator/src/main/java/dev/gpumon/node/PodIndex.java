package dev.gpumon.node;

import dev.gpumon.base.Text;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.grants.GrantInputs;
import dev.gpumon.node.grants.Grants;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.proc.CgroupPlacement;
import dev.gpumon.node.proc.HostProcess;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Mode;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * This node's pods with their grants, by the pod UIDs and container ids that appear in cgroup
 * paths. {@link Inspector} finds the owner of a process here.
 */
final class PodIndex {
  private record PodContainer(PodFacts pod, PodFacts.Container container) {}

  private final Map<String, PodFacts> byUid = new HashMap<>();
  private final Map<String, PodContainer> byContainerId = new HashMap<>();
  private final List<Allocation> allocations = new ArrayList<>();
  private final List<Reservation> reservations = new ArrayList<>();

  PodIndex(
      GrantInputs inputs,
      List<Gpu> gpus,
      Set<String> extraResources,
      Set<String> reservationNamespaces) {
    var grants = new Grants(inputs, gpus, extraResources, reservationNamespaces);
    for (NodePod pod : inputs.pods()) {
      PodFacts facts = grants.factsOf(pod);
      byUid.put(pod.uid(), facts);
      // Any user can write the mirror annotation, so it never displaces a pod's real UID.
      byUid.putIfAbsent(pod.cgroupUid(), facts);
      for (int i = 0; i < pod.containers().size(); i++) {
        var known = new PodContainer(facts, facts.containers().get(i));
        pod.containers().get(i).ids().forEach(id -> byContainerId.put(id, known));
      }
      if (!pod.finished()) {
        allocate(pod, facts);
        double reserved = grants.reservedCards(pod);
        if (reserved > 0) {
          reservations.add(new Reservation(facts, reserved, grants.runningCards(pod)));
        }
      }
    }
  }

  /**
   * An init container's device is reused by the pod's later containers, so it does not count again.
   */
  private void allocate(NodePod pod, PodFacts facts) {
    List<Device> held = new ArrayList<>();
    for (boolean initOnly : List.of(false, true)) {
      for (int i = 0; i < pod.containers().size(); i++) {
        PodFacts.Container container = facts.containers().get(i);
        if (pod.containers().get(i).runsFirst() == initOnly) {
          List<Grant.Share> shares =
              container.grant().shares().stream()
                  .filter(
                      share ->
                          share.mode() != Mode.NONE && !(initOnly && held.contains(share.device())))
                  .toList();
          for (Grant.Share share : shares) {
            held.add(share.device());
            allocations.add(new Allocation(facts, container.name(), share, pod.started()));
          }
        }
      }
    }
  }

  List<Allocation> allocations() {
    return allocations;
  }

  List<Reservation> reservations() {
    return reservations;
  }

  /** Names the pods that this device was given to. Null if there is none. */
  @Nullable String holderOf(Device device) {
    List<String> holders =
        allocations.stream()
            .filter(allocation -> allocation.share().device().overlaps(device))
            .map(allocation -> allocation.pod().qualifiedName())
            .distinct()
            .sorted()
            .toList();
    return holders.isEmpty() ? null : Text.some(holders);
  }

  /** {@code gonePods} has the UIDs of the pods that are certain not to exist. */
  Owner ownerOf(HostProcess process, Set<String> gonePods) {
    return process.placement().pods().isEmpty()
        ? ownerOutsidePodCgroup(process)
        : ownerInPodCgroup(process, gonePods);
  }

  private Owner ownerInPodCgroup(HostProcess process, Set<String> gonePods) {
    CgroupPlacement placement = process.placement();
    for (CgroupPlacement.PodGroup group : placement.pods()) {
      PodFacts pod = byUid.get(group.uid());
      if (pod != null) {
        PodContainer known = byContainerId.get(group.containerId());
        return new Owner.InPod(
            pod,
            known != null && known.pod().uid().equals(pod.uid()) ? known.container() : null,
            process.environmentNamesDevices());
      }
    }
    String uid = placement.pods().get(0).uid();
    boolean gone = gonePods.contains(uid);
    // A static pod's id has no dashes. It keeps running even if admission refuses its mirror pod.
    return gone && !uid.contains("-")
        ? new Owner.Unreadable("runs in a static pod of which the API server has no mirror")
        : new Owner.UnlistedPod(uid, gone);
  }

  private Owner ownerOutsidePodCgroup(HostProcess process) {
    CgroupPlacement placement = process.placement();
    CgroupPlacement.ContainerGroup container = placement.container();
    PodContainer known = container == null ? null : byContainerId.get(container.id());
    if (known != null) {
      return new Owner.InPod(known.pod(), known.container(), process.environmentNamesDevices());
    }
    if (placement.slurmJob() != null) {
      return new Owner.SlurmJob(placement.slurmJob(), process.host());
    }
    if (container != null) {
      return container.runtime() == null
          ? new Owner.Unreadable("its cgroup names only a container that no known pod has")
          : new Owner.UnmanagedContainer(container.runtime(), container.id(), process.host());
    }
    // Without Slurm's cgroup plugins, a job stays in the daemon's unit.
    if ("slurmd.service".equals(placement.unit())) {
      return new Owner.SlurmJob(null, process.host());
    }
    return placement.named()
        ? process.host()
        : new Owner.Unreadable("its cgroup does not say who owns it");
  }
}
