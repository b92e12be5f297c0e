package dev.gpumon.verdict;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A user's rule that some GPU use needs no grant. */
public record Exemption(String name, Target target, @Nullable Instant expires) {

  boolean applies(Owner owner, Instant now) {
    return (expires == null || now.isBefore(expires)) && target.matches(owner);
  }

  /** Who is exempt. Never a process name, which its user chooses. */
  public sealed interface Target {
    boolean matches(Owner owner);
  }

  /** The pods of a namespace that meet every requirement. */
  public record Pods(String namespace, List<Requirement> requirements) implements Target {
    @Override
    public boolean matches(Owner owner) {
      return owner instanceof Owner.InPod in
          && in.pod().namespace().equals(namespace)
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
    boolean metBy(Map<String, String> labels) {
      String value = labels.get(key);
      return negated != (value != null && (values.isEmpty() || values.contains(value)));
    }
  }
}
