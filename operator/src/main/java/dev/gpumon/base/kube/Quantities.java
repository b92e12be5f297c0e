package dev.gpumon.base.kube;

import io.fabric8.kubernetes.api.model.Quantity;
import java.util.regex.Pattern;

/** Reads Kubernetes quantities, such as 100m or 2Gi, as numbers. */
public final class Quantities {
  private static final Pattern WITH_EXPONENT = Pattern.compile("[-+]?[0-9.]+[eE][-+]?[0-9]+");

  private Quantities() {}

  /** Throws {@link IllegalArgumentException} unless the text is a quantity. */
  public static double amount(String quantity) {
    try {
      // Quantity would work out a long exponent digit by digit.
      return WITH_EXPONENT.matcher(quantity).matches()
          ? Double.parseDouble(quantity)
          : new Quantity(quantity).getNumericalAmount().doubleValue();
    } catch (ArithmeticException e) {
      throw new IllegalArgumentException("not a quantity", e);
    }
  }

  /** Reads a text that anyone may have written. The result is finite and never negative. */
  public static double amountOrZero(String quantity) {
    try {
      double amount = amount(quantity);
      return Double.isFinite(amount) ? Math.max(0, amount) : 0;
    } catch (IllegalArgumentException e) {
      return 0;
    }
  }

  /**
   * Reads a request or an allocatable amount in the scheduler's units: thousandths of a core for
   * cpu, and whole units, rounded up, for all else. It is small enough to be added up.
   */
  public static long scheduled(String resource, String quantity) {
    double amount = amountOrZero(quantity) * (resource.equals("cpu") ? 1000 : 1);
    return (long) Math.min(1e16, Math.ceil(amount - 1e-7));
  }
}
