package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.node.NodeMarks.Health;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one node's GPUs, and which condition and cordon follow from it. Pure.
 *
 * @param faults those of its last report, whether or not that is current
 * @param condition what GpuHealthy should say; null while there is no reason to change it
 * @param tooSoon whether its cordon must stay as it is for now; see {@link CordonTimers}
 * @param links null while they are not known
 */
public record NodeGpuHealth(
    List<GpuFault> faults, @Nullable Health condition, boolean tooSoon, @Nullable BadLinks links) {

  NodeGpuHealth(List<GpuFault> faults, @Nullable Health condition, boolean tooSoon) {
    this(faults, condition, tooSoon, /* links= */ null);
  }

  /** Nothing is known. An uninstall goes by this, and so only by what the Node itself says. */
  public static final NodeGpuHealth NONE = new NodeGpuHealth(List.of(), null, false);

  private static final Health HEALTHY =
      new Health(
          true, "NoFault", "The driver answers for every GPU, and none is known to need a repair.");
  private static final Health HEALTHY_BY_THE_DRIVER =
      new Health(
          true,
          "DriverOnly",
          "The driver answers for every GPU, and asks for no repair. XIDs are not seen: the agent"
              + " cannot read the kernel log.");
  private static final Health NO_REPORT =
      new Health(null, "NoReport", "gpumon's agent does not report on this node's GPUs.");
  private static final Set<String> HARDWARE_SOURCES = Set.of("nvml", "amd", "kernel");

  /**
   * A missing report neither sets a fault nor clears one.
   *
   * @param stored the condition that the Node has now
   * @param report the node's last report, if it has one that can be read
   * @param current whether the agent that wrote the report is Ready
   */
  static NodeGpuHealth of(@Nullable Health stored, @Nullable NodeStatus report, boolean current) {
    List<GpuFault> faults = report == null ? null : report.faults();
    if (report == null || faults == null || !current) {
      boolean keepStored = stored == null || stored.is(false);
      return new NodeGpuHealth(
          requireNonNullElse(faults, List.of()), keepStored ? null : NO_REPORT, false);
    }
    return new NodeGpuHealth(
        faults, faults.isEmpty() ? withoutFaults(report) : broken(faults), false);
  }

  private static Health broken(List<GpuFault> faults) {
    return new Health(
        false,
        "Needs" + faults.get(0).action().replaceAll("\\W", ""),
        Text.printable(faults.stream().map(GpuFault::message).collect(joining(" ")), 1000));
  }

  /** A report with no fault means health only if the agent could see every GPU. */
  private static Health withoutFaults(NodeStatus report) {
    Optional<String> whyNotSeen =
        report.blindSpots().stream()
            .filter(spot -> HARDWARE_SOURCES.contains(spot.source()))
            .map(NodeStatus.BlindSpot::message)
            .findFirst()
            .or(
                () ->
                    findCheck(report, Check.GpuDriver, CheckResult.Result.FAIL)
                        .map(CheckResult::reason));
    if (whyNotSeen.isPresent()) {
      return new Health(
          null,
          "NotSeen",
          "Not every GPU can be judged: " + Text.printable(whyNotSeen.get(), 500) + ".");
    }
    return findCheck(report, Check.Xid, CheckResult.Result.UNKNOWN).isPresent()
        ? HEALTHY_BY_THE_DRIVER
        : HEALTHY;
  }

  private static Optional<CheckResult> findCheck(
      NodeStatus report, Check check, CheckResult.Result result) {
    return Stream.ofNullable(report.health())
        .flatMap(List::stream)
        .filter(each -> each.result() == result && each.check().equals(check.name()))
        .findFirst();
  }

  boolean isHealthy() {
    return condition != null && condition.is(true) && cordoningLinks().isEmpty();
  }

  Set<String> cordoningLinks() {
    return links == null ? Set.of() : links.cordoning();
  }

  NodeGpuHealth withLinks(BadLinks known) {
    return new NodeGpuHealth(faults, condition, tooSoon, known);
  }

  /** Whether the condition should turn Unknown. */
  boolean isUnknown() {
    return condition != null && !condition.is(true) && !condition.is(false);
  }

  NodeGpuHealth withoutCondition() {
    return new NodeGpuHealth(faults, null, tooSoon, links);
  }

  NodeGpuHealth withTooSoon(boolean value) {
    return new NodeGpuHealth(faults, condition, value, links);
  }

  /** Returns the marks that the node should have, if the cap lets it be cordoned. */
  public NodeMarks desiredMarks(NodeFacts node, NodeActions nodeActions) {
    NodeMarks stored = node.marks();
    Health next = condition != null ? condition : stored.health();
    Health degraded = links == null ? stored.degraded() : links.condition();
    return switch (nodeActions.on(node.labels())) {
      case Disabled -> new NodeMarks(null, releasedCordon(node, nodeActions), Set.of());
      case Condition -> new NodeMarks(next, releasedCordon(node, nodeActions), Set.of(), degraded);
      case Cordon -> withCordon(stored, next).withDegraded(degraded);
    };
  }

  /**
   * Says what becomes of our cordon on a node that we may no longer cordon. Only the node's own
   * label says that a broken node may take work. An uninstall does not, nor does a typo in that
   * label: the cordon is then handed over to a person.
   */
  private static Cordon releasedCordon(NodeFacts node, NodeActions nodeActions) {
    NodeMarks stored = node.marks();
    if (stored.cordon() != Cordon.OURS) {
      return stored.cordon();
    }
    boolean optedOut =
        nodeActions == NodeActions.Cordon
            && nodeActions.on(node.labels()).name().equals(node.labels().get(NodeActions.LABEL));
    boolean healthy = stored.health() != null && stored.health().is(true);
    return optedOut || (healthy && stored.degraded() == null) ? Cordon.NONE : Cordon.THEIRS;
  }

  private NodeMarks withCordon(NodeMarks stored, @Nullable Health next) {
    if ((next != null && next.is(false)) || !cordoningLinks().isEmpty()) {
      Cordon cordon = stored.cordon() == Cordon.NONE ? Cordon.OURS : stored.cordon();
      Set<String> faultIds =
          Stream.concat(faults.stream().map(GpuFault::id), cordoningLinks().stream())
              .collect(toSet());
      return new NodeMarks(next, cordon, faultIds.isEmpty() ? stored.cordonedFor() : faultIds);
    }
    if (stored.cordon() != Cordon.OURS) {
      return new NodeMarks(next, stored.cordon(), Set.of());
    }
    return isHealthy() && !tooSoon
        ? new NodeMarks(next, Cordon.NONE, Set.of())
        : new NodeMarks(next, Cordon.OURS, stored.cordonedFor());
  }
}
