package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;
import java.util.HashMap;
import java.util.Map;

/** Fails a GPU that keeps drawing more power than its limit allows. */
final class PowerCheck extends PerGpuCheck {
  /** A GPU exceeds its limit for moments, by design. So there is a margin, and several runs. */
  private static final double MARGIN = 1.1;

  private static final int RUNS_TO_FAIL = 3;

  /** For each GPU's UUID, in how many runs in a row it was over its limit. */
  private final Map<String, Integer> runsOverLimit = new HashMap<>();

  @Override
  public Check name() {
    return Check.Power;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    String uuid = gpu.gpu().uuid();
    double excessWatts = gpu.watts() - MARGIN * gpu.vitals().powerLimitWatts();
    int runs = excessWatts > 0 ? runsOverLimit.getOrDefault(uuid, 0) + 1 : 0;
    runsOverLimit.put(uuid, runs);
    if (Double.isNaN(excessWatts)) {
      return unsupported(gpu);
    }
    return runs >= RUNS_TO_FAIL
        ? fail(gpu, "keeps drawing over a tenth more than its limit")
        : pass(gpu, "within its limit");
  }
}
