package dev.gpumon.health.agent.checks;

import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.api.nodereport.GpuFault;

/**
 * What one run of a check found for one target: a GPU, a disk, a mount, a port or the whole node.
 *
 * @param target empty for the whole node
 * @param reason goes into the node's report and into a metric's label, so it must not hold a number
 *     that changes from run to run
 * @param figure a number that HealthMetrics exports for this check, or NaN
 * @param reasonNamesTarget whether the reason already says which device it is about
 */
public record CheckOutcome(
    String target, Result result, String reason, double figure, boolean reasonNamesTarget) {
  private static final String WHOLE_NODE = "";

  public static CheckOutcome pass(String reason) {
    return pass(WHOLE_NODE, reason);
  }

  public static CheckOutcome pass(String target, String reason) {
    return of(target, Result.PASS, reason);
  }

  public static CheckOutcome fail(String reason) {
    return fail(WHOLE_NODE, reason);
  }

  public static CheckOutcome fail(String target, String reason) {
    return of(target, Result.FAIL, reason);
  }

  public static CheckOutcome unknown(String reason) {
    return unknown(WHOLE_NODE, reason);
  }

  public static CheckOutcome unknown(String target, String reason) {
    return of(target, Result.UNKNOWN, reason);
  }

  /** A failure whose reason is a fault's message, which starts with the name of the device. */
  static CheckOutcome ofFault(String target, GpuFault fault) {
    return new CheckOutcome(target, Result.FAIL, fault.message(), Double.NaN, true);
  }

  public CheckOutcome withFigure(double number) {
    return new CheckOutcome(target, result, reason, number, reasonNamesTarget);
  }

  /** Returns the reason, with the target in front where the reader needs it. */
  public String describe() {
    return target.isEmpty() || reasonNamesTarget ? reason : target + ": " + reason;
  }

  private static CheckOutcome of(String target, Result result, String reason) {
    return new CheckOutcome(target, result, reason, Double.NaN, false);
  }
}
