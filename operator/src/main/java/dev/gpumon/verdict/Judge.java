package dev.gpumon.verdict;

import static dev.gpumon.verdict.Verdict.ALLOWED;
import static dev.gpumon.verdict.Verdict.EXEMPT;
import static dev.gpumon.verdict.Verdict.ILLEGAL;
import static dev.gpumon.verdict.Verdict.UNKNOWN;

import dev.gpumon.verdict.PodFacts.Container;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import java.time.Instant;
import java.util.List;

/**
 * Decides whether a process may use a GPU. It follows the table in docs/reference/verdicts.md, in
 * which the first row that matches decides. It does no I/O.
 */
public final class Judge {
  private Judge() {}

  public static Judgement judge(Owner owner, Device device, Policy policy, Instant now) {
    for (Exemption exemption : policy.exemptions()) {
      if (exemption.applies(owner, now)) {
        return new Judgement(
            EXEMPT,
            Reason.EXEMPT_BY_RULE,
            "exempt under the rule " + exemption.name(),
            exemption.name());
      }
    }
    if (SystemComponents.include(owner, policy.stackNamespace())) {
      return new Judgement(EXEMPT, Reason.SYSTEM_COMPONENT, "part of the GPU stack");
    }
    if (owner instanceof Owner.InPod in) {
      return in.pod().finished()
          ? new Judgement(ILLEGAL, Reason.ORPHANED, "was left behind by a pod that has finished")
          : inPod(in, device);
    }
    if (owner instanceof Owner.Unreadable unreadable) {
      return new Judgement(UNKNOWN, Reason.OWNER_UNREADABLE, unreadable.why());
    }
    if (owner instanceof Owner.UnlistedPod pod) {
      return pod.listComplete()
          ? new Judgement(ILLEGAL, Reason.ORPHANED, "runs in a pod that Kubernetes no longer knows")
          : new Judgement(
              UNKNOWN,
              Reason.PODS_UNAVAILABLE,
              "runs in a pod, and this node's pods are not known");
    }
    if (owner instanceof Owner.SlurmJob) {
      return new Judgement(
          policy.flagSlurmJobs() ? ILLEGAL : ALLOWED, Reason.SLURM_JOB, "runs in a Slurm job");
    }
    if (owner instanceof Owner.UnmanagedContainer) {
      return new Judgement(
          ILLEGAL, Reason.UNMANAGED_CONTAINER, "runs in a container that Kubernetes did not start");
    }
    return new Judgement(ILLEGAL, Reason.HOST_PROCESS, "runs directly on the node");
  }

  /** Where the container is not known, the process gets the best grant that its pod has. */
  private static Judgement inPod(Owner.InPod owner, Device device) {
    Grant grant = new Grant.None();
    for (Container container : owner.candidates()) {
      grant = grant.plus(container.grant());
    }
    if (grant instanceof Grant.Unavailable unavailable) {
      return new Judgement(UNKNOWN, Reason.GRANTS_UNAVAILABLE, unavailable.why());
    }
    if (grant instanceof Grant.Held held) {
      if (held.someInstanceOf().contains(device.uuid())) {
        return new Judgement(
            ALLOWED,
            Reason.DEVICE_UNVERIFIED,
            "has a grant for a MIG instance of this GPU, and which one could not be established");
      }
      if (held.covers(device)) {
        return new Judgement(ALLOWED, Reason.GRANTED, "has a grant for this GPU");
      }
      return held.complete()
          ? new Judgement(
              ILLEGAL, Reason.WRONG_DEVICE, "uses a GPU or MIG instance outside its grant")
          : new Judgement(
              ALLOWED,
              Reason.DEVICE_UNVERIFIED,
              "has a GPU grant whose device could not be established");
    }
    return withoutGrant(owner, device);
  }

  private static Judgement withoutGrant(Owner.InPod owner, Device device) {
    for (Container sibling : owner.pod().containers()) {
      if (sibling.grant().covers(device)) {
        return new Judgement(
            ILLEGAL,
            Reason.SIBLING_CONTAINER,
            "has no GPU limit, and uses the GPU of container " + sibling.name());
      }
    }
    List<Container> candidates = owner.candidates();
    if (candidates.stream()
        .anyMatch(container -> container.visibleDevices() == VisibleDevices.NAMES_DEVICES)) {
      return new Judgement(
          ILLEGAL,
          Reason.VISIBLE_DEVICES_ENV,
          "has no GPU limit, and sets NVIDIA_VISIBLE_DEVICES in env");
    }
    if (candidates.stream().anyMatch(Container::privileged)) {
      return new Judgement(
          ILLEGAL,
          Reason.PRIVILEGED,
          "has no GPU limit, and sees every GPU because it is privileged");
    }
    if (owner.environmentNamesDevices()
        && candidates.stream()
            .anyMatch(container -> container.visibleDevices() == VisibleDevices.UNSET)) {
      return new Judgement(
          ILLEGAL,
          Reason.VISIBLE_DEVICES_INHERITED,
          "has no GPU limit, and gets NVIDIA_VISIBLE_DEVICES from its image or envFrom");
    }
    return new Judgement(ILLEGAL, Reason.NO_GPU_LIMIT, "has no GPU limit");
  }
}
