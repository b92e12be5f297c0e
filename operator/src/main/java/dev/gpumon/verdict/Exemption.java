package dev.gpumon.verdict;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A user's rule that some GPU use needs no grant. {@link Judge} tries these rules first.
 *
 * @param nodeSelector the labels that the node must have. The rule does not apply until {@link
 *     Policy#on} has checked them and removed them.
 */
public record Exemption(
    String name, Target target, @Nullable Instant expires, Map<String, String> nodeSelector) {

  boolean applies(Owner owner, Instant now) {
    // The agent empties the selector of each exemption that selects its own node.
    return nodeSelector.isEmpty()
        && (expires == null || now.isBefore(expires))
        && target.matches(owner);
  }

  /** Who is exempt. A process name is never a target, because any user can choose it. */
  public sealed interface Target {
    boolean matches(Owner owner);
  }

  /**
   * The pods of a namespace that meet every requirement.
   *
   * @param workload a workload's name, alone or as Kind/name
   */
  public record Pods(
      String namespace,
      List<Requirement> requirements,
      @Nullable String name,
      @Nullable String workload)
      implements Target {

    @Override
    public boolean matches(Owner owner) {
      return owner instanceof Owner.InPod in
          && matchesName(in.pod())
          && matchesWorkload(in.pod())
          && requirements.stream().allMatch(requirement -> requirement.metBy(in.pod().labels()));
    }

    private boolean matchesName(PodFacts pod) {
      return pod.namespace().equals(namespace) && (name == null || name.equals(pod.name()));
    }

    private boolean matchesWorkload(PodFacts pod) {
      return workload == null
          || workload.equals(pod.ownerName())
          || workload.equalsIgnoreCase(pod.ownerKind() + "/" + pod.ownerName());
    }
  }

  /** The processes of one systemd unit, outside any pod. */
  public record Unit(String name) implements Target {
    @Override
    public boolean matches(Owner owner) {
      if (owner instanceof Owner.UnmanagedContainer container) {
        return matches(container.host());
      }
      if (owner instanceof Owner.SlurmJob job) {
        return matches(job.host());
      }
      return owner instanceof Owner.Host host && name.equals(host.unit());
    }
  }

  /**
   * One term of a label selector.
   *
   * @param values the accepted values; empty accepts any
   */
  public record Requirement(String key, Set<String> values, boolean negated) {
    public boolean metBy(Map<String, String> labels) {
      String value = labels.get(key);
      boolean matches = value != null && (values.isEmpty() || values.contains(value));
      return negated ? !matches : matches;
    }
  }
}
