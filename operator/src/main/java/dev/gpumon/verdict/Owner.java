package dev.gpumon.verdict;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who runs a process, as far as its cgroup and the list of pods tell. A verdict starts from this.
 */
public sealed interface Owner {
  /** A short name for people. It stays the same when the workload's pods are replaced. */
  String describe();

  /** The owner could not be determined. */
  record Unreadable(String why) implements Owner {
    @Override
    public String describe() {
      return "unknown";
    }
  }

  /**
   * The process runs directly on the node.
   *
   * @param unit the unit of the system's systemd. Only root can choose its name.
   * @param loginUser the user whose login session the process is in, which sudo does not change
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

  /** The process runs in a container that Kubernetes did not start. */
  record UnmanagedContainer(String runtime, String id, Host host) implements Owner {
    @Override
    public String describe() {
      return runtime + " container " + id.substring(0, Math.min(12, id.length()));
    }
  }

  /**
   * The process runs in a Slurm job outside any pod. The id is null where Slurm makes no cgroups.
   */
  record SlurmJob(@Nullable String id, Host host) implements Owner {
    @Override
    public String describe() {
      return "Slurm job"
          + (id == null ? "" : " " + id)
          + (host.user() == null ? "" : " of user " + host.user());
    }
  }

  /**
   * The process runs in a pod that is not in our list.
   *
   * @param listComplete whether the list is known to have every pod of this node, so that this pod
   *     is gone
   */
  record UnlistedPod(String uid, boolean listComplete) implements Owner {
    @Override
    public String describe() {
      return "pod with UID " + uid;
    }
  }

  /**
   * The process runs in a known pod.
   *
   * @param container null for a sandbox, or a container not yet in the pod's status
   * @param environmentNamesDevices whether the process started with NVIDIA_VISIBLE_DEVICES set, or
   *     with the value "void", which CDI puts in its place
   */
  record InPod(
      PodFacts pod, PodFacts.@Nullable Container container, boolean environmentNamesDevices)
      implements Owner {
    @Override
    public String describe() {
      return pod.ownerKind() + " " + pod.namespace() + "/" + pod.ownerName();
    }

    /** The containers that the process may be in. */
    public List<PodFacts.Container> candidates() {
      return container == null ? pod.containers() : List.of(container);
    }
  }
}
