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

/** How figures are spelt in a table. Null stays null, which a table shows as a dash. */
public final class Cells {

  private static final Pattern MODEL =
      Pattern.compile("(?:(?:NVIDIA|Tesla|GeForce|AMD|Instinct) )*+([^0-9]*[0-9][^ -]*).*");

  private Cells() {}

  public static String gpu(int index, @Nullable Integer instance) {
    return index + (instance == null ? "" : "/" + instance);
  }

  /** H100 for NVIDIA H100 80GB HBM3. */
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
    return bytes == null ? null : bytes < 1L << 30 ? (bytes >> 20) + "Mi" : gibibytes(bytes) + "Gi";
  }

  /** Such as 71/80Gi. */
  public static String memory(@Nullable Long used, long granted) {
    return (used == null ? "-" : gibibytes(used)) + "/" + gibibytes(granted) + "Gi";
  }

  private static String gibibytes(long bytes) {
    double exact = (double) bytes / (1 << 30);
    return exact < 10 ? number(exact, 1) : Long.toString(Math.round(exact));
  }

  /** With no zeros at its end. */
  public static String number(double value, int decimals) {
    return BigDecimal.valueOf(value)
        .setScale(decimals, RoundingMode.HALF_UP)
        .stripTrailingZeros()
        .toPlainString();
  }

  /** With commas, and with decimals only in a column whose total is small. */
  public static Function<@Nullable BigDecimal, @Nullable String> figures(
      @Nullable BigDecimal total) {
    String format =
        total != null && total.compareTo(BigDecimal.valueOf(1000)) >= 0 ? "%,.0f" : "%.2f";
    return value -> value == null ? null : String.format(Locale.ROOT, format, value);
  }

  /** Within a table's width. */
  public static String paragraph(String text) {
    return WordUtils.wrap(
        Text.printable(text).strip(), Table.WIDTH - 2, System.lineSeparator() + "  ", true);
  }

  public static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  public static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : noun.endsWith("s") ? "es" : "s");
  }
}
