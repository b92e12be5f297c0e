package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;

/** Fails a GPU whose power management is disabled. */
final class PowerManagementCheck extends PerGpuCheck {
  @Override
  public Check name() {
    return Check.PowerManagement;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    double enabled = gpu.vitals().powerManaged();
    if (Double.isNaN(enabled)) {
      return unsupported(gpu);
    }
    return enabled < 1 ? fail(gpu, "disabled") : pass(gpu, "enabled");
  }
}
