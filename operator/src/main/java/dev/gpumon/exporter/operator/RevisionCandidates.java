package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.exporter.csv.DefaultFields;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.csv.MetricsCsv;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lists the revisions that the exporter could run, best first: the CSV that the spec asks for, and
 * then those to roll back to. An earlier CSV is rewritten for the exporter's present version, since
 * one field that this version does not know would make it exit.
 *
 * @param version the exporter's version; null if it is not known
 * @param specInvalid whether spec.exporter as a whole could not be read
 */
record RevisionCandidates(
    RolloutContext context, @Nullable ExporterVersion version, boolean specInvalid) {
  private static final Set<String> GROUPS_NOT_IN_MINIMAL_CSV =
      Set.of("Profiling", "Identity", "Violations", "Clocks");

  /** {@code fixed} says whether revisions are deployed through the fixed ConfigMap. */
  List<Revision> list(DesiredCsv desired, boolean fixed) {
    List<String> csvs = new ArrayList<>();
    if (desired.csv() != null) {
      csvs.add(desired.csv());
    } else {
      // We cannot tell what the user wants. So a rollback goes on, and what runs stays.
      csvs.addAll(failedCsvs());
      context.deployed().filter(Revision::isIntact).flatMap(this::rewrite).ifPresent(csvs::add);
    }
    // An invalid spec is no reason to take over an exporter that runs someone else's CSV.
    if (desired.csv() != null || MetricsConfigMaps.isOurs(context.configMap())) {
      context.fallbacks().forEach(good -> rewrite(good).ifPresent(csvs::add));
    }
    // The user has named the fixed ConfigMap, so we cannot go back to the exporter's built-in CSV.
    if (fixed && context.namesFixedMap()) {
      csvs.add(minimalCsv());
    }
    return csvs.stream().distinct().map(this::withStoredPhase).toList();
  }

  private List<String> failedCsvs() {
    return context.history().revisions().stream()
        .filter(revision -> revision.isIntact() && context.hasFailed(revision))
        .map(Revision::csv)
        .toList();
  }

  private Optional<String> rewrite(Revision earlier) {
    // The version may be given in the very spec that cannot be read, so the CSV must stay as it is.
    return specInvalid && version == null ? Optional.of(earlier.csv()) : earlier.csvFor(version);
  }

  private String minimalCsv() {
    return MetricsCsv.of(DefaultFields.without(GROUPS_NOT_IN_MINIMAL_CSV), List.of(), version)
        .text();
  }

  /**
   * A new release of gpumon may spell a CSV a little differently, which gives it a new name. A CSV
   * that failed under its old name keeps that phase, and is not tried again.
   */
  private Revision withStoredPhase(String csv) {
    RevisionHistory history = context.history();
    Revision revision = history.of(csv);
    if (history.createdAt(revision).isPresent()) {
      return revision;
    }
    return history.revisions().stream()
        .filter(old -> context.hasFailed(old) && old.csvFor(version).equals(Optional.of(csv)))
        .findFirst()
        .map(old -> revision.withPhase(old.phase()))
        .orElse(revision);
  }
}
