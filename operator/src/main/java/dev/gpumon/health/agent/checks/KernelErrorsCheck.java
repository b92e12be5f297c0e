package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.base.input.Durations;
import dev.gpumon.health.agent.kernel.KernelEvents;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Fails if the kernel logged an error within spec.health.kernelErrorWindow. */
final class KernelErrorsCheck implements NodeCheck {
  private final KernelEvents kernel;

  KernelErrorsCheck(KernelEvents kernel) {
    this.kernel = kernel;
  }

  @Override
  public Check name() {
    return Check.KernelErrors;
  }

  @Override
  public boolean needsPrivileges() {
    return true;
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    Instant now = input.view().time();
    Duration window = input.settings().kernelErrorWindow();
    long errors = kernel.countErrorsSince(now.minus(window), input.settings());
    String within = " within the last " + Durations.rounded(window);
    if (errors > 0) {
      return List.of(
          CheckOutcome.fail("errors" + within + "; see dmesg --level=err,crit,alert,emerg")
              .withFigure((double) errors));
    }
    return List.of(
        kernel
            .whyIncomplete(now)
            .map(CheckOutcome::unknown)
            .orElse(CheckOutcome.pass("none" + within).withFigure(0)));
  }
}
