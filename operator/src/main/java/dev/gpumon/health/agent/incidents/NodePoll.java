package dev.gpumon.health.agent.incidents;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.monitoring.HealthSpec.Link;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.faults.FaultCause;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What {@link IncidentLog} needs of one poll.
 *
 * @param lines gives the driver's line for a fault
 * @param lastRecord the number of the last XID in this boot's kernel log, or -1
 * @param linksUnsettled whether links may be down for a boot or maintenance, or cannot be seen
 */
public record NodePoll(
    NodeView view,
    List<GpuFault> faults,
    Function<GpuFault, @Nullable String> lines,
    long lastRecord,
    Map<Check, List<CheckOutcome>> outcomes,
    boolean linksUnsettled,
    boolean cordoned) {

  List<Trouble> troubles() {
    return Stream.concat(
            faults.stream()
                .filter(fault -> !FaultCause.RepeatOffender.isCauseOf(fault))
                .map(fault -> Trouble.of(fault, lines.apply(fault))),
            links(CheckResult.Result.FAIL))
        .toList();
  }

  /** Whether a link's incident may go on although its check does not fail now. */
  boolean cannotJudge(Incident incident) {
    String check = incident.link().orElse(null);
    if (check == null
        || links(CheckResult.Result.PASS).anyMatch(passed -> passed.continues(incident))) {
      return false;
    }
    return linksUnsettled
        || links(CheckResult.Result.UNKNOWN)
            .anyMatch(
                unknown ->
                    unknown.continues(incident)
                        || (unknown.slot().isEmpty() && unknown.symptom().cause().equals(check)));
  }

  /** Whether its card or node is still kept out for it, as a repeat offender. */
  boolean holds(Incident incident) {
    return faults.stream()
        .anyMatch(fault -> fault.id().equals(CardRecord.HOLD_PREFIX + incident.id()));
  }

  private Stream<Trouble> links(CheckResult.Result result) {
    return Stream.of(Link.values())
        .flatMap(
            link ->
                outcomes.getOrDefault(Check.valueOf(link.name()), List.of()).stream()
                    .filter(outcome -> outcome.result() == result)
                    .map(outcome -> Trouble.of(link, outcome, view)));
  }

  /** Whether another card answers in the slot of the incident's. */
  boolean isReplaced(Incident.Hardware failed) {
    return failed.uuid() != null
        && view.gpus().stream()
            .map(GpuState::gpu)
            .anyMatch(
                gpu -> gpu.pciAddress().equals(failed.slot()) && !gpu.uuid().equals(failed.uuid()));
  }

  /**
   * The GPUs that the node's faults cost beside the broken cards themselves: all of them if the
   * whole node is unfit, and else the free ones behind a cordon. Empty while that cannot be seen.
   */
  OptionalInt otherGpusLost() {
    if (view.allocations() == null || view.gpus().isEmpty()) {
      return OptionalInt.empty();
    }
    boolean wholeNode = faults.stream().anyMatch(GpuFault::hitsWholeNode);
    return OptionalInt.of(
        (int)
            view.gpus().stream()
                .map(GpuState::gpu)
                .filter(
                    gpu -> faults.stream().noneMatch(fault -> gpu.uuid().equals(fault.gpuUuid())))
                .filter(gpu -> wholeNode || (cordoned && view.allocationsOn(gpu).isEmpty()))
                .count());
  }
}
