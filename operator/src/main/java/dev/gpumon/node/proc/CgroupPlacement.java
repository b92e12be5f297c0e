package dev.gpumon.node.proc;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a process's cgroups say about it.
 *
 * @param pods the pods that it is in, outermost first; more than one where Kubernetes is nested
 * @param container the outermost container that is not in a pod
 * @param unit the system manager's unit
 * @param loginUid whose login it runs under
 * @param named whether any path names a group at all
 */
public record CgroupPlacement(
    List<PodGroup> pods,
    @Nullable String slurmJob,
    @Nullable ContainerGroup container,
    @Nullable String unit,
    @Nullable Long loginUid,
    boolean named) {

  /** A pod's group. The container is null for a process beside the pod's containers. */
  public record PodGroup(String uid, @Nullable String containerId) {}

  /** A container's group. The runtime is null where Kubernetes may well have started it. */
  public record ContainerGroup(@Nullable String runtime, String id) {}
}
