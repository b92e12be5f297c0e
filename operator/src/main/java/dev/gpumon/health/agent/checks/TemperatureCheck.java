package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;

/** Fails a GPU that has reached the temperature at which its hardware slows it down. */
final class TemperatureCheck extends PerGpuCheck {
  /** For a GPU that does not give its own slowdown point. */
  private static final double DEFAULT_SLOWDOWN_CELSIUS = 85;

  @Override
  public Check name() {
    return Check.Temperature;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    // Until the vitals are read, it is not known whether the GPU has a slowdown point of its own.
    if (Double.isNaN(gpu.celsius()) || !gpu.vitals().known()) {
      return unsupported(gpu);
    }
    double own = gpu.vitals().slowdownCelsius();
    double slowdown = own > 0 ? own : DEFAULT_SLOWDOWN_CELSIUS;
    // A temperature that rounds up to the slowdown point has reached it.
    return gpu.celsius() > slowdown - 0.5
        ? fail(gpu, "has reached its slowdown point of " + Math.round(slowdown) + " C")
        : pass(gpu, "below the slowdown point");
  }
}
