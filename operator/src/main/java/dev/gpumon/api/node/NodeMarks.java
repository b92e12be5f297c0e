package dev.gpumon.api.node;

import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.gpumon.api.Names;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the operator writes on a Node: two conditions, a cordon and an annotation. Node actions
 * compare the marks that a Node has with those that it should have.
 *
 * @param health its condition GpuHealthy, if it has one
 * @param cordonedFor the ids of the faults for which it is, or was last, cordoned, and the names of
 *     such checks
 * @param degraded its condition GpuDegraded, which only a node with a bad link has
 */
public record NodeMarks(
    @Nullable Health health, Cordon cordon, Set<String> cordonedFor, @Nullable Health degraded) {
  public static final String CONDITION = "GpuHealthy";
  public static final String DEGRADED = "GpuDegraded";
  public static final String ANNOTATION = Names.GROUP + "/cordoned-for";

  /** The field manager of a cordon that has been handed to a person. */
  public static final String HOLDER = "gpumon-hold";

  public static final NodeMarks NONE = new NodeMarks(null, Cordon.NONE, Set.of());

  /** The marks of a node with no bad link. */
  public NodeMarks(@Nullable Health health, Cordon cordon, Set<String> cordonedFor) {
    this(health, cordon, cordonedFor, /* degraded= */ null);
  }

  public NodeMarks withDegraded(@Nullable Health condition) {
    return new NodeMarks(health, cordon, cordonedFor, condition);
  }

  /** One of our conditions. Its status is True, False, or null for Unknown. */
  public record Health(@Nullable Boolean status, String reason, String message) {
    public boolean is(boolean value) {
      return Objects.equals(status, value);
    }

    private static Health of(NodeJson.Condition condition) {
      String status = condition.status();
      return new Health(
          status.equals("Unknown") ? null : status.equals("True"),
          condition.reason().intern(),
          condition.message().intern());
    }
  }

  /** Who has made the Node unschedulable. */
  public enum Cordon {
    NONE,
    OURS,
    THEIRS
  }

  static NodeMarks of(NodeJson node) {
    return new NodeMarks(
        node.condition(CONDITION).map(Health::of).orElse(null),
        cordonOf(node),
        Stream.of(node.metadata().annotations().cordonedFor().split(",", -1))
            .filter(id -> !id.isEmpty())
            .collect(toUnmodifiableSet()),
        node.condition(DEGRADED).map(Health::of).orElse(null));
  }

  /**
   * The API server records who set the field. So a cordon that someone has lifted and set again is
   * theirs, even if we never saw it lifted.
   */
  private static Cordon cordonOf(NodeJson node) {
    if (!node.spec().unschedulable()) {
      return Cordon.NONE;
    }
    List<String> owners =
        node.metadata().managedFields().stream()
            .filter(NodeJson.ManagedFields::ownsCordon)
            .map(NodeJson.ManagedFields::manager)
            .toList();
    return owners.equals(List.of(Names.OPERATOR)) ? Cordon.OURS : Cordon.THEIRS;
  }

  public boolean sameCordon(NodeMarks other) {
    return cordon == other.cordon && cordonedFor.equals(other.cordonedFor);
  }
}
