package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;

/** Fails a GPU with a bad memory row that is not yet replaced by a spare row, or cannot be. */
final class RowRemappingCheck extends PerGpuCheck {
  @Override
  public Check name() {
    return Check.RowRemapping;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    double failed = gpu.vitals().remapFailed();
    double pending = gpu.vitals().remapPending();
    if (Double.isNaN(failed) || Double.isNaN(pending)) {
      return unsupported(gpu);
    }
    if (failed > 0) {
      return fail(gpu, "a remapping failed; replace the GPU");
    }
    return pending > 0
        ? fail(gpu, "a remapping is pending; reset the GPU")
        : pass(gpu, "none pending or failed");
  }
}
