package dev.gpumon.health.agent.checks;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.health.agent.faults.FaultCause;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.node.gpu.GpuState;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Fails a GPU for which the driver asks for a recovery action. A fault from such a request, or from
 * a lost GPU, fails the check even while the GPU cannot be seen.
 */
final class RecoveryCheck extends PerGpuCheck {
  private final Faults faults;

  RecoveryCheck(Faults faults) {
    this.faults = faults;
  }

  @Override
  public Check name() {
    return Check.Recovery;
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    List<CheckOutcome> outcomes = new ArrayList<>();
    for (GpuFault fault : faults.active()) {
      if (FaultCause.belongsTo(fault, Set.of(name()))) {
        String target = fault.gpuIndex() == null ? "" : target(fault.gpuIndex());
        outcomes.add(CheckOutcome.ofFault(target, fault));
      }
    }
    if (faults.active().stream().anyMatch(GpuFault::hitsEveryGpu)) {
      return outcomes;
    }
    Set<String> withFault = outcomes.stream().map(CheckOutcome::target).collect(toSet());
    super.run(input).stream()
        .filter(outcome -> !withFault.contains(outcome.target()))
        .forEach(outcomes::add);
    return outcomes;
  }

  /** A request for a reset or a reboot, and a lost GPU, are faults: {@link #run} shows those. */
  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    return switch (gpu.recovery()) {
      case NONE -> pass(gpu, "the driver asks for nothing");
      case DRAIN_P2P ->
          fail(
              gpu, "the driver asks for peer-to-peer traffic to stop, and then recovers by itself");
      case RECOVER_IMEX -> fail(gpu, "the driver asks for its IMEX domain to be recovered");
      case OTHER ->
          fail(gpu, "the driver asks for an action that we do not know; see nvidia-smi -q");
      default -> unknown(gpu, "the driver names no recovery action");
    };
  }
}
