package dev.gpumon.agent.health;

import dev.gpumon.api.CheckResult.Result;

/**
 * A check's answer for one GPU, disk or mount, or for the node.
 *
 * @param target empty for the node
 * @param figure the number that this check exports, or NaN
 */
public record Outcome(String target, Result result, String reason, double figure) {
  public static Outcome pass(String target, String reason) {
    return new Outcome(target, Result.PASS, reason, Double.NaN);
  }

  public static Outcome fail(String target, String reason) {
    return new Outcome(target, Result.FAIL, reason, Double.NaN);
  }

  public static Outcome unknown(String target, String reason) {
    return new Outcome(target, Result.UNKNOWN, reason, Double.NaN);
  }

  Outcome with(double number) {
    return new Outcome(target, result, reason, number);
  }
}
