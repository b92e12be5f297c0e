package dev.gpumon.verdict;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A user's rule that some GPU use needs no grant.
 *
 * @param nodeSelector the labels that a node has yet to be found to have; see {@link Policy#on}
 */
public record Exemption(
    String name, Target target, @Nullable Instant expires, Map<String, String> nodeSelector) {

  boolean applies(Owner owner, Instant now) {
    return nodeSelector.isEmpty()
        && (expires == null || now.isBefore(expires))
        && target.matches(owner);
  }

  /** Who is exempt. Never a process name, which its user chooses. */
  public sealed interface Target {
    boolean matches(Owner owner);
  }

  /**
   * The pods of a namespace that meet every requirement.
   *
   * @param workload its name, or its kind, a slash and its name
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
          && in.pod().namespace().equals(namespace)
          && (name == null || name.equals(in.pod().name()))
          && (workload == null
              || workload.equals(in.pod().workloadName())
              || workload.equalsIgnoreCase(in.pod().workloadKind() + "/" + in.pod().workloadName()))
          && requirements.stream().allMatch(requirement -> requirement.metBy(in.pod().labels()));
    }
  }

  /** The processes of one systemd unit, outside any pod. */
  public record Unit(String name) implements Target {
    @Override
    public boolean matches(Owner owner) {
      Owner.Host host =
          owner instanceof Owner.Host direct
              ? direct
              : owner instanceof Owner.UnmanagedContainer container
                  ? container.host()
                  : owner instanceof Owner.SlurmJob job ? job.host() : null;
      return host != null && name.equals(host.unit());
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
      return negated != (value != null && (values.isEmpty() || values.contains(value)));
    }
  }
}
