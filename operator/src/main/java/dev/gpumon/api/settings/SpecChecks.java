package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.input.Durations;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Repeats the CRD's checks for files that no API server has seen, and adds those it cannot make.
 */
public final class SpecChecks {
  private static final Pattern LABEL_VALUE = Pattern.compile("(" + GpuMonitoringSpec.WORD + ")?");

  private SpecChecks() {}

  public static String matching(String field, @Nullable String value, String pattern, String what) {
    String text = required(field, value);
    if (!Pattern.matches(pattern, text)) {
      throw new BadInputException(field + ": '" + Text.printable(text, 80) + "' is not " + what);
    }
    return text;
  }

  /** In the units that the CRD takes, which are fewer than the command line's. */
  static Duration duration(String field, String text) {
    return Durations.parse(field, inCrdUnits(field, text));
  }

  public static Duration duration(String field, String text, String least, String most) {
    return Durations.parse(field, inCrdUnits(field, text), least, most);
  }

  private static String inCrdUnits(String field, String text) {
    return matching(
        field, text, GpuMonitoringSpec.DURATION, "a duration in ms, s, m or h, such as 1m30s");
  }

  public static <T> T required(String field, @Nullable T value) {
    if (value == null) {
      throw new BadInputException(field + ": required");
    }
    return value;
  }

  /** Prometheus labels. Their values are any one line. */
  static Map<String, String> seriesLabels(
      String field, @Nullable Map<String, String> entries, Set<String> reserved) {
    Map<String, String> sorted = new TreeMap<>(requireNonNullElse(entries, Map.of()));
    atMost(field, sorted.size(), 16);
    sorted.forEach(
        (key, value) -> {
          if (reserved.contains(
              matching(
                  field,
                  key,
                  GpuMonitoringSpec.SERIES_LABEL,
                  "a label name of letters, digits and underscores"))) {
            throw new BadInputException(field + ": the label name " + key + " is reserved");
          }
          matching(field + "." + key, value, ".{1,256}", "a line of 1 to 256 characters");
        });
    return sorted;
  }

  static <T> List<T> list(String field, @Nullable List<T> items, int most) {
    atMost(field, items == null ? 0 : items.size(), most);
    return items == null ? List.of() : items;
  }

  /** Sorted, so that what we write from it is the same each time. */
  static Map<String, String> annotations(String field, @Nullable Map<String, String> entries) {
    Map<String, String> sorted = new TreeMap<>(requireNonNullElse(entries, Map.of()));
    atMost(field, sorted.size(), 32);
    sorted
        .keySet()
        .forEach(key -> matching(field, key, GpuMonitoringSpec.LABEL_KEY, "a valid key"));
    return sorted;
  }

  static Map<String, String> labels(String field, @Nullable Map<String, String> entries) {
    Map<String, String> sorted = annotations(field, entries);
    sorted.forEach(
        (key, value) ->
            matching(field + "." + key, value, LABEL_VALUE.pattern(), "a valid label value"));
    return sorted;
  }

  private static void atMost(String field, int size, int most) {
    if (size > most) {
      throw new BadInputException(field + ": has " + size + " entries; the limit is " + most);
    }
  }

  /** A part of the spec, or one with no field set. */
  static <T> T orEmpty(@Nullable T part, Class<T> type) {
    return part != null ? part : Documents.JSON.convertValue(Map.of(), type);
  }

  /** An enum constant as users write it. */
  static String spelling(Enum<?> constant) {
    return Documents.JSON.valueToTree(constant).asText();
  }
}
