package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;

/**
 * Fails a GPU that has had an uncorrected memory error since the driver was loaded, or too many in
 * its SRAM ever.
 */
final class EccCheck extends PerGpuCheck {
  @Override
  public Check name() {
    return Check.Ecc;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    if (gpu.vitals().sramThresholdExceeded() > 0) {
      return fail(gpu, "its SRAM has had more errors than NVIDIA allows; replace the GPU");
    }
    double errors = gpu.vitals().uncorrectedErrors();
    if (Double.isNaN(errors)) {
      return unsupported(gpu);
    }
    return errors > 0
        ? fail(gpu, "uncorrected memory errors since the driver was loaded")
        : pass(gpu, "no uncorrected error");
  }
}
