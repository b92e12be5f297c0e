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
 * Checks single values of a spec. It repeats the CRD's checks, for files that no API server has
 * seen, and adds those that a CRD cannot make. A failed check throws {@link BadInputException} with
 * a message that starts with the field.
 */
public final class SpecChecks {
  private static final int MAX_ADDED_LABELS = 16;
  private static final int MAX_METADATA_KEYS = 32;
  private static final String LABEL_VALUE = "(" + GpuMonitoringSpec.WORD + ")?";

  private SpecChecks() {}

  /** Returns the value if it matches. {@code what} says in words what the pattern accepts. */
  public static String matching(String field, @Nullable String value, String pattern, String what) {
    String text = required(field, value);
    if (!Pattern.matches(pattern, text)) {
      throw new BadInputException(field + ": '" + Text.printable(text, 80) + "' is not " + what);
    }
    return text;
  }

  static @Nullable String matchingIfSet(
      String field, @Nullable String value, String pattern, String what) {
    return value == null ? null : matching(field, value, pattern, what);
  }

  static List<String> allMatching(
      String field, @Nullable List<String> values, int max, String pattern, String what) {
    return list(field, values, max).stream()
        .map(value -> matching(field, value, pattern, what))
        .toList();
  }

  static List<String> namespaces(String field, @Nullable List<String> names, int max) {
    return allMatching(field, names, max, GpuMonitoringSpec.NAME, "a namespace's name");
  }

  /** Takes only the units that the CRD takes, which are fewer than the command line's. */
  public static Duration duration(String field, String text, String min, String max) {
    return Durations.parse(field, inCrdUnits(field, text), min, max);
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

  /** Checks Prometheus labels, whose values may be any one line. */
  static Map<String, String> seriesLabels(
      String field, @Nullable Map<String, String> entries, Set<String> reserved) {
    Map<String, String> sorted = new TreeMap<>(requireNonNullElse(entries, Map.of()));
    atMost(field, sorted.size(), MAX_ADDED_LABELS);
    sorted.forEach(
        (key, value) -> {
          matching(
              field,
              key,
              GpuMonitoringSpec.SERIES_LABEL,
              "a label name of letters, digits and underscores");
          if (reserved.contains(key)) {
            throw new BadInputException(field + ": the label name " + key + " is reserved");
          }
          matching(field + "." + key, value, ".{1,256}", "a line of 1 to 256 characters");
        });
    return sorted;
  }

  static <T> List<T> list(String field, @Nullable List<T> items, int max) {
    atMost(field, items == null ? 0 : items.size(), max);
    return items == null ? List.of() : items;
  }

  /** Returns a sorted map, so that the objects that we make from it are the same each time. */
  static Map<String, String> annotations(String field, @Nullable Map<String, String> entries) {
    Map<String, String> sorted = new TreeMap<>(requireNonNullElse(entries, Map.of()));
    atMost(field, sorted.size(), MAX_METADATA_KEYS);
    sorted
        .keySet()
        .forEach(key -> matching(field, key, GpuMonitoringSpec.LABEL_KEY, "a valid key"));
    return sorted;
  }

  static Map<String, String> labels(String field, @Nullable Map<String, String> entries) {
    Map<String, String> sorted = annotations(field, entries);
    sorted.forEach(
        (key, value) -> matching(field + "." + key, value, LABEL_VALUE, "a valid label value"));
    return sorted;
  }

  private static void atMost(String field, int size, int max) {
    if (size > max) {
      throw new BadInputException(field + ": has " + size + " entries; the limit is " + max);
    }
  }

  /** Returns this section of the spec, or one with no field set. */
  static <T> T orEmpty(@Nullable T part, Class<T> type) {
    return part != null ? part : Documents.JSON.convertValue(Map.of(), type);
  }

  /** Returns an enum constant as users write it. */
  static String spelling(Enum<?> constant) {
    return Documents.JSON.valueToTree(constant).asText();
  }
}
