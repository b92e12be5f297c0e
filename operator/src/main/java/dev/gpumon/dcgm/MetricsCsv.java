package dev.gpumon.dcgm;

import static java.util.stream.Collectors.joining;

import dev.gpumon.support.Resources;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The file that tells dcgm-exporter what to collect. One name that it does not know makes it exit.
 */
public final class MetricsCsv {
  /** The ConfigMap key that the GPU Operator mounts. */
  public static final String KEY = "dcgm-metrics.csv";

  private static final List<List<String>> FIELDS =
      Resources.table(MetricsCsv.class, "default-fields.tsv");

  private MetricsCsv() {}

  /**
   * Our fields as this exporter spells them. An unknown version gets those that every version
   * takes.
   */
  public static String forVersion(@Nullable ExporterVersion version) {
    return FIELDS.stream()
        .filter(row -> row.get(3).isEmpty() || (version != null && accepts(row.get(3), version)))
        .map(row -> row.get(0) + ", " + row.get(1) + ", " + row.get(2) + "\n")
        .collect(joining());
  }

  /** {@code ranges} is like {@code 0.0.0..4.8.0 4.8.2..99.0.0}; an upper end is left out. */
  private static boolean accepts(String ranges, ExporterVersion version) {
    return Arrays.stream(ranges.split(" ", -1))
        .map(range -> range.split("\\.\\.", -1))
        .anyMatch(
            ends ->
                version.compareTo(ExporterVersion.ofTag(ends[0]).orElseThrow()) >= 0
                    && version.compareTo(ExporterVersion.ofTag(ends[1]).orElseThrow()) < 0);
  }
}
