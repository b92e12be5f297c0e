package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.exporter.csv.CsvReader;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.csv.MetricsCsv;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One text of the exporter's CSV, and the phase of its rollout. Each revision has a ConfigMap of
 * its own.
 *
 * @param name the name of that ConfigMap, which ends in a hash of the CSV
 */
record Revision(String name, String csv, Phase phase) {
  /** A revision that has not been tried. */
  static Revision of(String csv) {
    return new Revision(
        MetricsConfigMaps.FIXED_NAME + "-" + Text.hash(csv), csv, new Phase.Waiting(Set.of()));
  }

  /** Whether the CSV still has the hash in its name. It has not if someone edited the ConfigMap. */
  boolean isIntact() {
    return name.equals(of(csv).name());
  }

  Revision withPhase(Phase next) {
    return new Revision(name, csv, next);
  }

  boolean failedUnder(String retryKey) {
    return phase.failed().filter(failure -> failure.retryKey().equals(retryKey)).isPresent();
  }

  /** The CSV, rewritten for this version of the exporter; empty if that cannot be done. */
  Optional<String> csvFor(@Nullable ExporterVersion version) {
    try {
      return Optional.of(MetricsCsv.ofOnly(CsvReader.read(name, csv), version).text());
    } catch (BadInputException e) {
      return Optional.empty();
    }
  }
}
