package dev.gpumon.base.terminal;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.commons.text.WordUtils;
import org.jspecify.annotations.Nullable;

/**
 * Formats values for the tables and sentences that commands print. Null stays null, which a table
 * shows as a dash.
 */
public final class Cells {

  private static final long GIBIBYTE = 1L << 30;
  private static final Pattern MODEL =
      Pattern.compile("(?:(?:NVIDIA|Tesla|GeForce|AMD|Instinct) )*+([^0-9]*[0-9][^ -]*).*");

  private Cells() {}

  /** Returns a card's index, such as 3, or 3/1 for one of its MIG instances. */
  public static String gpu(int index, @Nullable Integer instance) {
    return index + (instance == null ? "" : "/" + instance);
  }

  /** Shortens a model's name: "NVIDIA H100 80GB HBM3" becomes "H100". */
  public static String model(String name) {
    return MODEL.matcher(name).replaceFirst("$1");
  }

  public static @Nullable String age(@Nullable String time, Instant now) {
    return time == null ? null : Durations.rounded(Duration.between(Instant.parse(time), now));
  }

  /** Returns the time since then, such as 3d. */
  public static @Nullable String age(@Nullable Instant time, Instant now) {
    return time == null ? null : Durations.rounded(Duration.between(time, now));
  }

  public static @Nullable String percent(@Nullable Double ratio) {
    return ratio == null ? null : Math.round(ratio * 100) + "%";
  }

  public static @Nullable String bytes(@Nullable Long bytes) {
    if (bytes == null) {
      return null;
    }
    return bytes < GIBIBYTE ? (bytes >> 20) + "Mi" : gibibytes(bytes) + "Gi";
  }

  /** Returns the used and the granted memory, such as 71/80Gi. */
  public static String memory(@Nullable Long used, long granted) {
    return (used == null ? "-" : gibibytes(used)) + "/" + gibibytes(granted) + "Gi";
  }

  private static String gibibytes(long bytes) {
    double exact = (double) bytes / GIBIBYTE;
    return exact < 10 ? number(exact, 1) : Long.toString(Math.round(exact));
  }

  /** Writes about three digits of a figure, or all of a large one: 0.25, 12.5 or 1,250. */
  public static String amount(double value) {
    if (value >= 100) {
      return String.format(Locale.ROOT, "%,.0f", value);
    }
    return number(value, value >= 10 ? 1 : 2);
  }

  /** Rounds to at most this many decimals, and leaves out trailing zeros. */
  public static String number(double value, int decimals) {
    return BigDecimal.valueOf(value)
        .setScale(decimals, RoundingMode.HALF_UP)
        .stripTrailingZeros()
        .toPlainString();
  }

  /**
   * Returns the format for a column with this total: whole numbers with commas if the total is
   * large, and else two decimals.
   */
  public static Function<@Nullable BigDecimal, @Nullable String> figures(
      @Nullable BigDecimal total) {
    String format =
        total != null && total.compareTo(BigDecimal.valueOf(1000)) >= 0 ? "%,.0f" : "%.2f";
    return value -> value == null ? null : String.format(Locale.ROOT, format, value);
  }

  /** Makes text safe to print, and wraps it to the width of a table. */
  public static String paragraph(String text) {
    return WordUtils.wrap(
        Text.printable(text).strip(), Table.WIDTH - 2, System.lineSeparator() + "  ", true);
  }

  public static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** Returns a count with its noun, such as "1 node" or "2 processes". */
  public static String count(long count, String noun) {
    String plural = noun + (noun.endsWith("s") ? "es" : "s");
    return count + " " + (count == 1 ? noun : plural);
  }
}
