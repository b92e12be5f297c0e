package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.node.NodeMarks.Health;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one node's GPUs.
 *
 * @param faults those of its last report, believed or not
 * @param health what its condition should say; null while there is no reason to change it
 * @param tooSoon whether its cordon must stay as it is for now; see {@link CordonTimers}
 */
public record NodeGpuHealth(List<GpuFault> faults, @Nullable Health health, boolean tooSoon) {
  public NodeGpuHealth(List<GpuFault> faults, @Nullable Health health) {
    this(faults, health, false);
  }

  public static final NodeGpuHealth NONE = new NodeGpuHealth(List.of(), null);

  private static final Health WELL =
      new Health(
          true, "NoFault", "The driver answers for every GPU, and none is known to need a repair.");
  private static final Health WELL_BY_THE_DRIVER =
      new Health(
          true,
          "DriverOnly",
          "The driver answers for every GPU, and asks for no repair. XIDs are not seen: the agent"
              + " cannot read the kernel log.");
  private static final Set<String> HARDWARE_SOURCES = Set.of("nvml", "amd", "kernel");

  /**
   * Silence and blindness neither set a fault nor clear one.
   *
   * @param last the node's last report, if it has one that can be read
   * @param believed whether its agent is Ready
   */
  public static NodeGpuHealth of(
      @Nullable Health now, @Nullable NodeStatus last, boolean believed) {
    List<GpuFault> faults = last == null ? null : last.faults();
    if (last == null || faults == null || !believed) {
      return new NodeGpuHealth(
          requireNonNullElse(faults, List.of()),
          now == null || now.is(false)
              ? null
              : new Health(
                  null, "NoReport", "gpumon's agent does not report on this node's GPUs."));
    }
    if (!faults.isEmpty()) {
      return new NodeGpuHealth(
          faults,
          new Health(
              false,
              "Needs" + faults.get(0).action().replaceAll("\\W", ""),
              Text.printable(faults.stream().map(GpuFault::message).collect(joining(" ")), 1000)));
    }
    Optional<String> doubt =
        Stream.concat(
                last.blindSpots().stream()
                    .filter(spot -> HARDWARE_SOURCES.contains(spot.source()))
                    .map(NodeStatus.BlindSpot::message),
                Stream.ofNullable(last.health())
                    .flatMap(List::stream)
                    .filter(
                        check ->
                            check.result() == CheckResult.Result.FAIL
                                && check.check().equals(HealthSpec.Check.GpuDriver.name()))
                    .map(CheckResult::reason))
            .findFirst();
    return new NodeGpuHealth(
        faults,
        doubt
            .map(
                why ->
                    new Health(
                        null,
                        "NotSeen",
                        "Not every GPU can be judged: " + Text.printable(why, 500) + "."))
            .orElse(
                Stream.ofNullable(last.health())
                        .flatMap(List::stream)
                        .anyMatch(
                            check ->
                                check.result() == CheckResult.Result.UNKNOWN
                                    && check.check().equals(HealthSpec.Check.Xid.name()))
                    ? WELL_BY_THE_DRIVER
                    : WELL));
  }

  /** Whether it says only that something is not known. */
  public boolean doubts() {
    return health != null && health.holds() == null;
  }

  /** The marks that the node should have, if the cap lets it be cordoned. */
  public NodeMarks wish(NodeFacts node, NodeActions allowed) {
    NodeMarks now = node.marks();
    NodeActions mode = allowed.on(node.labels());
    Health next = mode == NodeActions.Disabled ? null : health != null ? health : now.health();
    if (mode != NodeActions.Cordon) {
      // Only the node's own label says that a broken node may take work. An uninstall does not, nor
      // a typo.
      boolean optedOut =
          allowed == NodeActions.Cordon && mode.name().equals(node.labels().get(NodeActions.LABEL));
      boolean free = optedOut || (now.health() != null && now.health().is(true));
      Cordon released = free ? Cordon.NONE : Cordon.THEIRS;
      return new NodeMarks(next, now.cordon() == Cordon.OURS ? released : now.cordon(), Set.of());
    }
    if (next != null && next.is(false)) {
      return new NodeMarks(
          next,
          now.cordon() == Cordon.NONE ? Cordon.OURS : now.cordon(),
          faults.isEmpty()
              ? now.cordonedFor()
              : faults.stream().map(GpuFault::id).collect(toSet()));
    }
    if (now.cordon() != Cordon.OURS) {
      return new NodeMarks(next, now.cordon(), Set.of());
    }
    return health != null && health.is(true) && !tooSoon
        ? new NodeMarks(next, Cordon.NONE, Set.of())
        : new NodeMarks(next, Cordon.OURS, now.cordonedFor());
  }
}
