package dev.gpumon.base.metrics;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses Prometheus's text format, one line at a time; the client library can only write it. The
 * agent uses this to check dcgm-exporter's answer, and the forwarder to add labels to series.
 */
public final class PrometheusText {
  // All quantifiers are possessive, so that no line can make a match slow.
  private static final String LABEL_PAIR =
      "(\\w++|\"[^\"]*+\")\\s*+=\\s*+\"((?:[^\"\\\\]++|\\\\.)*+)\"";
  private static final String NUMBER =
      "[-+]?+(?:[0-9.]++(?:[eE][-+]?+[0-9]++)?+|(?i:nan|inf(?:inity)?+))";
  private static final Pattern LABEL = Pattern.compile(LABEL_PAIR);
  private static final Pattern SAMPLE =
      Pattern.compile(
          "(?<name>[a-zA-Z_:][\\w:]*+)\\s*+"
              + ("(?:\\{(?<labels>(?:\\s*+" + LABEL_PAIR + "\\s*+,?+)*+)\\s*+})?+\\s*+")
              + ("(?<value>" + NUMBER + ")")
              + "(?:\\s++(?<timestamp>-?+[0-9]++))?+");

  /** One label of a sample. Its value is as it was written, with any escapes. */
  public record Label(String name, String value) {}

  /**
   * One line with a value. All parts are as they were written.
   *
   * @param timestamp empty if the line has none
   */
  public record Sample(String name, List<Label> labels, String value, String timestamp) {
    /** The value of this label. As in Prometheus, an empty value counts as no label. */
    public Optional<String> label(String labelName) {
      return labels.stream()
          .filter(label -> label.name().equals(labelName) && !label.value().isEmpty())
          .map(Label::value)
          .findFirst();
    }

    public Sample withLabels(List<Label> newLabels) {
      return new Sample(name, newLabels, value, timestamp);
    }

    /** The sample as a line, without the line end. */
    public String format() {
      return name
          + labels.stream()
              .map(label -> label.name() + "=\"" + label.value() + "\"")
              .collect(joining(",", "{", "} "))
          + value
          + (timestamp.isEmpty() ? "" : " " + timestamp);
    }
  }

  private PrometheusText() {}

  /** Whether the line is meant to hold no sample. HELP and TYPE lines are comments too. */
  public static boolean isBlankOrComment(String line) {
    return line.isBlank() || line.stripLeading().startsWith("#");
  }

  /** Returns empty if the line is not a valid sample. */
  public static Optional<Sample> parse(String line) {
    Matcher sample = SAMPLE.matcher(line.strip());
    if (!sample.matches()) {
      return Optional.empty();
    }
    List<Label> labels =
        LABEL
            .matcher(requireNonNullElse(sample.group("labels"), ""))
            .results()
            .map(label -> new Label(label.group(1), label.group(2)))
            .toList();
    return Optional.of(
        new Sample(
            sample.group("name"),
            labels,
            sample.group("value"),
            requireNonNullElse(sample.group("timestamp"), "")));
  }
}
