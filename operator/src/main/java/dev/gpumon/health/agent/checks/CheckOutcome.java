package dev.gpumon.health.agent.checks;

import dev.gpumon.api.nodereport.CheckResult.Result;

/**
 * A check's answer for one GPU, disk or mount, or for the node.
 *
 * @param target empty for the node
 * @param figure the number that this check exports, or NaN
 */
public record CheckOutcome(String target, Result result, String reason, double figure) {
  public static CheckOutcome pass(String target, String reason) {
    return new CheckOutcome(target, Result.PASS, reason, Double.NaN);
  }

  public static CheckOutcome fail(String target, String reason) {
    return new CheckOutcome(target, Result.FAIL, reason, Double.NaN);
  }

  public static CheckOutcome unknown(String target, String reason) {
    return new CheckOutcome(target, Result.UNKNOWN, reason, Double.NaN);
  }

  public CheckOutcome with(double number) {
    return new CheckOutcome(target, result, reason, number);
  }
}
