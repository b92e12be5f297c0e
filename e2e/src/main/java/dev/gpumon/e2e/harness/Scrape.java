package dev.gpumon.e2e.harness;

import static java.util.Objects.requireNonNullElse;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One answer from a /metrics. It refuses what Prometheus would: a malformed line, or a series given
 * twice.
 */
public final class Scrape {
  private static final Pattern LABEL =
      Pattern.compile("(\\w+)=\"((?:[^\"\\\\]++|\\\\[\"\\\\n])*+)\",?");
  private static final Pattern LINE =
      Pattern.compile("(\\w+)(?:\\{((?:\\w+=\"(?:[^\"\\\\]++|\\\\[\"\\\\n])*+\",? ?)*+)})? (\\S+)");

  public record Series(String name, Map<String, String> labels) {}

  private final Map<Series, Double> samples = new LinkedHashMap<>();

  public Scrape(String text) {
    for (String line : text.lines().filter(each -> !each.startsWith("#")).toList()) {
      Matcher match = LINE.matcher(line);
      if (!match.matches()) {
        throw new IllegalArgumentException("malformed: " + line);
      }
      Map<String, String> labels =
          LABEL
              .matcher(requireNonNullElse(match.group(2), ""))
              .results()
              .collect(Collectors.toMap(label -> label.group(1), label -> label.group(2)));
      if (samples.put(new Series(match.group(1), labels), Double.valueOf(match.group(3))) != null) {
        throw new IllegalArgumentException("given twice: " + line);
      }
    }
  }

  public Map<Series, Double> all() {
    return samples;
  }

  /** A scrape with no series if nothing answers. */
  public static Scrape of(String address) {
    return of(address, null);
  }

  public static Scrape of(String address, @Nullable String authorization) {
    return new Scrape(Http.get(address, "/metrics", authorization).orElse(""));
  }

  /** The values of the series that have these labels, each written as name=value. */
  public List<Double> values(String name, String... labels) {
    return matching(name, labels).map(Map.Entry::getValue).toList();
  }

  public double sum(String name, String... labels) {
    return values(name, labels).stream().mapToDouble(value -> value).sum();
  }

  /** One label of each matching series. */
  public List<String> label(String label, String name, String... labels) {
    return matching(name, labels)
        .map(sample -> sample.getKey().labels().getOrDefault(label, ""))
        .toList();
  }

  private Stream<Map.Entry<Series, Double>> matching(String name, String... labels) {
    return samples.entrySet().stream()
        .filter(
            sample ->
                sample.getKey().name().equals(name)
                    && sample.getKey().labels().entrySet().stream()
                        .map(Object::toString)
                        .toList()
                        .containsAll(List.of(labels)));
  }
}
