package dev.gpumon.node.proc;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a process's cgroups place it: in a pod, a Slurm job, a container or a systemd unit. Its
 * owner is found from this.
 *
 * @param pods the pods that it is in, outermost first; more than one where Kubernetes is nested
 * @param container the outermost container that is not in a pod
 * @param unit the unit of the system's systemd
 * @param loginUid the user whose login session it runs in
 * @param named whether any path names a group at all
 */
public record CgroupPlacement(
    List<PodGroup> pods,
    @Nullable String slurmJob,
    @Nullable ContainerGroup container,
    @Nullable String unit,
    @Nullable Long loginUid,
    boolean named) {

  /** The root cgroup of the node itself. */
  static final CgroupPlacement HOST_ROOT =
      new CgroupPlacement(
          List.of(),
          /* slurmJob= */ null,
          /* container= */ null,
          /* unit= */ null,
          /* loginUid= */ null,
          /* named= */ true);

  /** A cgroup below the kubelet's that names no pod in a way that we know. */
  static CgroupPlacement unknownPod(@Nullable ContainerGroup container) {
    return new CgroupPlacement(
        List.of(),
        /* slurmJob= */ null,
        container == null ? null : new ContainerGroup(null, container.id()),
        /* unit= */ null,
        /* loginUid= */ null,
        /* named= */ false);
  }

  /** A pod's group. The container is null for a process beside the pod's containers. */
  public record PodGroup(String uid, @Nullable String containerId) {}

  /** A container's group. The runtime is null where Kubernetes may well have started it. */
  public record ContainerGroup(@Nullable String runtime, String id) {}
}
