package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toCollection;

import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.exporter.csv.CsvReader;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Our dealings with the ClusterPolicy's field. Every hashed ConfigMap carries a copy.
 *
 * @param original its value before us; null if it had none
 * @param theirCsv the CSV that we took over, kept in case its ConfigMap is deleted; else empty
 * @param scope the ClusterPolicy and the retry annotation for which {@code overwritten} counts
 * @param overwritten the kinds of value that we have replaced. Each is replaced only once, so
 *     another tool that puts its value back always has the last word.
 */
record FieldTakeover(
    @Nullable String original, String theirCsv, String scope, Set<String> overwritten) {
  private static final String OVERWRITTEN = Names.GROUP + "/overwritten";
  private static final String NAMED = "named";
  private static final String THEIR_CSV = "taken-over.csv";

  static FieldTakeover read(
      ClusterPolicy policy, String namespace, RevisionHistory history, ExporterState stack) {
    String scope = policy.uid() + "/" + Text.hash(stack.retry()) + ":";
    Set<String> overwritten =
        history.hashedMaps().stream()
            .map(map -> map.getMetadata().getAnnotations().getOrDefault(OVERWRITTEN, ""))
            .filter(mark -> mark.startsWith(scope))
            .flatMap(mark -> Arrays.stream(mark.substring(scope.length()).split(",", -1)))
            .collect(toCollection(TreeSet::new));
    Optional<ConfigMap> record =
        history.hashedMaps().stream()
            .filter(map -> map.getMetadata().getName().equals(policy.configName()))
            .findFirst();
    String original =
        ExporterState.isHashed(policy.configName())
            ? record
                .map(map -> map.getMetadata().getAnnotations().get(ExporterState.ORIGINAL))
                .orElse(null)
            : policy.configName();
    String theirCsv =
        Optional.ofNullable(original)
            .flatMap(name -> stack.named(namespace, name))
            .flatMap(map -> DesiredCsv.textOf(map, MetricsCsv.KEY, InputFile::leniently))
            .or(() -> record.map(map -> map.getData().get(THEIR_CSV)))
            .orElse("");
    if (original != null && !original.isEmpty() && !policy.namesOurChoice()) {
      // Whoever takes this name out again does as we ask, which is no revert.
      overwritten.retainAll(Set.of(NAMED));
    }
    var ledger = new FieldTakeover(original, theirCsv, scope, overwritten);
    return policy.namesOurChoice() ? ledger.afterOverwriting() : ledger;
  }

  /** Whether the field holds again what we have replaced before. */
  boolean reverted() {
    return overwritten.contains(kindOfOriginal());
  }

  FieldTakeover afterOverwriting() {
    Set<String> kinds = new TreeSet<>(overwritten);
    kinds.add(kindOfOriginal());
    return new FieldTakeover(original, theirCsv, scope, kinds);
  }

  /** For when we put the original back ourselves, which is no revert. */
  FieldTakeover cleared() {
    return new FieldTakeover(original, theirCsv, scope, Set.of());
  }

  Map<String, String> annotations() {
    Map<String, String> annotations = new TreeMap<>();
    if (original != null) {
      annotations.put(ExporterState.ORIGINAL, original);
    }
    if (!overwritten.isEmpty()) {
      annotations.put(OVERWRITTEN, scope + String.join(",", overwritten));
    }
    return annotations;
  }

  Map<String, String> data() {
    return theirCsv.isEmpty() || theirCsv.length() > CsvReader.MAX_CHARACTERS
        ? Map.of()
        : Map.of(THEIR_CSV, theirCsv);
  }

  private String kindOfOriginal() {
    return original == null ? "absent" : original.isEmpty() ? "empty" : NAMED;
  }
}
