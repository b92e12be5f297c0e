package dev.gpumon.verdict;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Who runs a process. */
public sealed interface Owner {
  /** A short name for people. It stays the same when the workload's pods are replaced. */
  String describe();

  /** We could not tell. */
  record Unreadable(String why) implements Owner {
    @Override
    public String describe() {
      return "unknown";
    }
  }

  /**
   * It runs directly on the node.
   *
   * @param unit the system manager's unit, whose name only root can choose
   * @param loginUser whose login session it is in, which sudo does not change
   */
  record Host(@Nullable String user, @Nullable String unit, @Nullable String loginUser)
      implements Owner {
    @Override
    public String describe() {
      String login =
          loginUser == null || loginUser.equals(user) ? "" : " (logged in as " + loginUser + ")";
      return (user == null ? "unknown user" : "user " + user)
          + login
          + (unit == null ? "" : " in " + unit);
    }
  }

  /** It runs in a container that Kubernetes did not start. */
  record UnmanagedContainer(String runtime, String id, Host host) implements Owner {
    @Override
    public String describe() {
      return runtime + " container " + id.substring(0, Math.min(12, id.length()));
    }
  }

  /** It runs in a Slurm job outside any pod. Its id is null where Slurm makes no cgroups. */
  record SlurmJob(@Nullable String id, Host host) implements Owner {
    @Override
    public String describe() {
      return "Slurm job"
          + (id == null ? "" : " " + id)
          + (host.user() == null ? "" : " of user " + host.user());
    }
  }

  /**
   * It runs in a pod that we have no record of.
   *
   * @param listComplete whether we hold every pod of this node, so that this one is gone
   */
  record UnlistedPod(String uid, boolean listComplete) implements Owner {
    @Override
    public String describe() {
      return "pod with UID " + uid;
    }
  }

  /**
   * It runs in a known pod.
   *
   * @param container null for a sandbox, or a container not yet in the pod's status
   * @param environmentNamesDevices whether the process started with NVIDIA_VISIBLE_DEVICES set, or
   *     with the void that CDI puts in its place
   */
  record InPod(
      PodFacts pod, PodFacts.@Nullable Container container, boolean environmentNamesDevices)
      implements Owner {
    @Override
    public String describe() {
      return pod.workloadKind() + " " + pod.namespace() + "/" + pod.workloadName();
    }

    /** The containers that the process may be in. */
    public List<PodFacts.Container> candidates() {
      return container == null ? pod.containers() : List.of(container);
    }
  }
}
