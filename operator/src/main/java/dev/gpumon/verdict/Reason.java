package dev.gpumon.verdict;

/**
 * Why a verdict was given. Each reason that can make a process illegal also says how to fix that.
 */
public enum Reason {
  EXEMPT_BY_RULE("ExemptByRule", ""),
  SYSTEM_COMPONENT("SystemComponent", ""),
  OWNER_UNREADABLE("OwnerUnreadable", ""),
  PODS_UNAVAILABLE("PodsUnavailable", ""),
  GRANTS_UNAVAILABLE("GrantsUnavailable", ""),
  GRACE_PERIOD("GracePeriod", ""),
  GRANTED("Granted", ""),
  DEVICE_UNVERIFIED("DeviceUnverified", ""),
  SLURM_JOB("SlurmJob", "Cancel the job, or set illegalProcesses.slurmJobs to Allow."),
  HOST_PROCESS(
      "HostProcess",
      "Run it as a pod with a GPU limit or as a Slurm job, or exempt its systemd unit. To prevent"
          + " it, limit who can log in to the node."),
  UNMANAGED_CONTAINER(
      "UnmanagedContainer",
      "Stop the container and run it as a pod with a GPU limit. To prevent it, limit who can use"
          + " docker on the node."),
  ORPHANED("Orphaned", "End the process on the node, and check its kubelet and container runtime."),
  WRONG_DEVICE(
      "WrongDevice",
      "Remove NVIDIA_VISIBLE_DEVICES and privileged from the container. To prevent it, set"
          + " prevention.mode and Pod Security."),
  SIBLING_CONTAINER(
      "SiblingContainer",
      "Give this container its own GPU limit, or move the work to the one that has it. To prevent"
          + " it, set prevention.mode and prevention.injectVoid."),
  VISIBLE_DEVICES_ENV(
      "VisibleDevicesEnv",
      "Remove NVIDIA_VISIBLE_DEVICES from env and set a GPU limit. To prevent it, set"
          + " prevention.mode."),
  PRIVILEGED(
      "Privileged",
      "Remove privileged and set a GPU limit. To prevent it, enforce Pod Security's baseline."),
  VISIBLE_DEVICES_INHERITED(
      "VisibleDevicesInherited",
      "Set a GPU limit, or set NVIDIA_VISIBLE_DEVICES=void in env. To prevent it, set"
          + " prevention.injectVoid, or close the node: docs/tasks/prevention.md."),
  NO_GPU_LIMIT(
      "NoGpuLimit",
      "Set a GPU limit, or list its GPU resource in illegalProcesses.extraGpuResources. To prevent"
          + " access through an annotation or a mount, set prevention.mode.");

  private final String id;
  private final String fix;

  Reason(String id, String fix) {
    this.id = id;
    this.fix = fix;
  }

  /** The name that users see. */
  public String id() {
    return id;
  }

  /** What to do about an illegal process. Empty for a reason that is never illegal. */
  public String fix() {
    return fix;
  }

  public boolean canAccuse() {
    return !fix.isEmpty();
  }
}
