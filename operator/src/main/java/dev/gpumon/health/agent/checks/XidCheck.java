package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.health.agent.kernel.KernelEvents;
import java.util.List;

/** Fails for each active fault that came from an XID or an SXid in the kernel log. */
final class XidCheck implements NodeCheck {
  private final Faults faults;
  private final KernelEvents kernel;

  XidCheck(Faults faults, KernelEvents kernel) {
    this.faults = faults;
    this.kernel = kernel;
  }

  @Override
  public Check name() {
    return Check.Xid;
  }

  @Override
  public boolean needsPrivileges() {
    return true;
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    List<CheckOutcome> failures =
        faults.active().stream()
            .filter(fault -> fault.code() != null)
            .map(fault -> CheckOutcome.ofFault(fault.pciAddress(), fault))
            .toList();
    if (!failures.isEmpty()) {
      return failures;
    }
    return List.of(
        kernel
            .whyIncomplete(input.view().time())
            .map(CheckOutcome::unknown)
            .orElse(CheckOutcome.pass("none that calls for a reset or more")));
  }
}
