package dev.gpumon.e2e.realgpu;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * One of gpumon's answers beside the right one. Either is empty if it was not given.
 *
 * @param where the GPU and the load
 */
public record Comparison(Result result, String what, String ours, String expected, String where) {
  /** From the least to the most telling. */
  public enum Result {
    NOT_ANSWERED,
    AGREED,
    DIFFERED
  }

  /** A gap of ours is a difference, where nvidia-smi has an answer. */
  static Comparison ofText(String what, String ours, String expected, String where) {
    Result ifAnswered = ours.equals(expected) ? Result.AGREED : Result.DIFFERED;
    return new Comparison(
        expected.isEmpty() ? Result.NOT_ANSWERED : ifAnswered, what, ours, expected, where);
  }

  /** Ours agrees if it lies among the expected values, or at most {@code slack} outside them. */
  static Comparison ofNumber(
      String what, List<Double> ours, DoubleStream expected, double slack, String where) {
    DoubleSummaryStatistics range =
        expected.filter(value -> !Double.isNaN(value)).summaryStatistics();
    String shown = ours.isEmpty() ? "" : format(ours.get(0));
    if (range.getCount() == 0) {
      return new Comparison(Result.NOT_ANSWERED, what, shown, "", where);
    }
    boolean agrees =
        ours.size() == 1
            && ours.get(0) >= range.getMin() - slack
            && ours.get(0) <= range.getMax() + slack;
    String low = format(range.getMin());
    String high = format(range.getMax());
    return new Comparison(
        agrees ? Result.AGREED : Result.DIFFERED,
        what,
        shown,
        low.equals(high) ? low : low + " to " + high,
        where);
  }

  private static String format(double value) {
    return Math.abs(value) >= 1000
        ? String.valueOf(Math.round(value))
        : new BigDecimal(value, new MathContext(4)).stripTrailingZeros().toPlainString();
  }
}
