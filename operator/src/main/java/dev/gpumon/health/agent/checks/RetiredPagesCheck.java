package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;

/** Fails a GPU with a bad memory page that the driver can retire only at the next reset. */
final class RetiredPagesCheck extends PerGpuCheck {
  @Override
  public Check name() {
    return Check.RetiredPages;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    double pending = gpu.vitals().retirementPending();
    if (Double.isNaN(pending)) {
      return unsupported(gpu);
    }
    return pending > 0
        ? fail(gpu, "a bad page is still in use; reset the GPU")
        : pass(gpu, "none pending");
  }
}
