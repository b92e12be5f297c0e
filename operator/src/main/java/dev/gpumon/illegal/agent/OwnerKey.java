package dev.gpumon.illegal.agent;

import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import org.jspecify.annotations.Nullable;

/**
 * Identifies an owner across its processes, so that {@link IllegalUse} can follow it. It leaves out
 * what is new with each start: the number of a login session, the id of a container or Slurm job,
 * and the name of a bare pod.
 */
sealed interface OwnerKey {
  record Workload(String namespace, String kind, String name) implements OwnerKey {}

  record ContainerRuntime(String name) implements OwnerKey {}

  record SlurmUser(@Nullable String name) implements OwnerKey {}

  record Other(Owner owner) implements OwnerKey {}

  static OwnerKey of(Owner owner) {
    if (owner instanceof Owner.InPod in) {
      PodFacts pod = in.pod();
      boolean barePod = pod.ownerKind().equals("Pod");
      return new Workload(pod.namespace(), pod.ownerKind(), barePod ? "" : pod.ownerName());
    }
    if (owner instanceof Owner.UnmanagedContainer container) {
      return new ContainerRuntime(container.runtime());
    }
    if (owner instanceof Owner.SlurmJob job) {
      return new SlurmUser(job.host().user());
    }
    if (owner instanceof Owner.Host host && host.unit() != null && host.unit().endsWith(".scope")) {
      return new Other(new Owner.Host(host.user(), null, host.loginUser()));
    }
    return new Other(owner);
  }
}
