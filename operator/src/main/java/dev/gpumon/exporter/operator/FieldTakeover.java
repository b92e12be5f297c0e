package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toCollection;

import dev.gpumon.api.MetricsConfigMaps;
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
 * What we remember about the ClusterPolicy's field {@code spec.dcgmExporter.config.name}: the value
 * to put back when we leave, and enough to notice that another tool undoes our write. Every hashed
 * ConfigMap stores a copy.
 *
 * @param original the field's value before we took it over; null if it had none
 * @param originalCsv the CSV in the ConfigMap of that name, or empty. We keep a copy, since that
 *     ConfigMap may be deleted.
 * @param scope the ClusterPolicy and the retry annotation for which {@code overwritten} counts. A
 *     change of either allows us to overwrite again.
 * @param overwritten the kinds of value that we have replaced: absent, empty or named. We replace
 *     each kind only once, so another tool that puts its value back always wins.
 */
record FieldTakeover(
    @Nullable String original, String originalCsv, String scope, Set<String> overwritten) {
  /** The annotation that stores {@link #original}. It is absent if that is null. */
  static final String ORIGINAL_ANNOTATION = Names.GROUP + "/original-config";

  private static final String OVERWRITTEN_ANNOTATION = Names.GROUP + "/overwritten";
  private static final String ORIGINAL_CSV_KEY = "taken-over.csv";
  private static final String NAMED = "named";

  static FieldTakeover read(
      ClusterPolicy policy, String namespace, RevisionHistory history, ExporterState state) {
    Optional<ConfigMap> inUse =
        history.hashedMaps().stream()
            .filter(map -> map.getMetadata().getName().equals(policy.configName()))
            .findFirst();
    String original =
        MetricsConfigMaps.isHashed(policy.configName())
            ? inUse
                .map(map -> map.getMetadata().getAnnotations().get(ORIGINAL_ANNOTATION))
                .orElse(null)
            : policy.configName();
    String originalCsv =
        Optional.ofNullable(original)
            .flatMap(name -> state.otherConfigMap(namespace, name))
            .flatMap(map -> DesiredCsv.textOf(map, MetricsCsv.KEY, InputFile::leniently))
            .or(() -> inUse.map(map -> map.getData().get(ORIGINAL_CSV_KEY)))
            .orElse("");

    String scope = policy.uid() + "/" + Text.hash(state.retry()) + ":";
    Set<String> overwritten = readOverwritten(history, scope);
    if (original != null && !original.isEmpty() && !policy.namesOurChoice()) {
      // Another tool has named a ConfigMap, and we ask the user to take that name out. The field
      // is then absent or empty again, which must not count as a revert.
      overwritten.retainAll(Set.of(NAMED));
    }
    var takeover = new FieldTakeover(original, originalCsv, scope, overwritten);
    // The operator may have stopped after it wrote the field, and before it could record that.
    return policy.namesOurChoice() ? takeover.afterOverwriting() : takeover;
  }

  private static Set<String> readOverwritten(RevisionHistory history, String scope) {
    return history.hashedMaps().stream()
        .map(map -> map.getMetadata().getAnnotations().getOrDefault(OVERWRITTEN_ANNOTATION, ""))
        .filter(annotation -> annotation.startsWith(scope))
        .flatMap(annotation -> Arrays.stream(annotation.substring(scope.length()).split(",", -1)))
        .collect(toCollection(TreeSet::new));
  }

  /**
   * Whether we have replaced a value like the original before. If the field holds that value now,
   * another tool has reverted our write.
   */
  boolean alreadyOverwritten() {
    return overwritten.contains(kindOfOriginal());
  }

  FieldTakeover afterOverwriting() {
    Set<String> kinds = new TreeSet<>(overwritten);
    kinds.add(kindOfOriginal());
    return new FieldTakeover(original, originalCsv, scope, kinds);
  }

  /**
   * This is stored before we put the original back, so that our own write is not seen as a revert.
   */
  FieldTakeover withNothingOverwritten() {
    return new FieldTakeover(original, originalCsv, scope, Set.of());
  }

  /** What a hashed ConfigMap stores of this in its annotations. */
  Map<String, String> annotations() {
    Map<String, String> annotations = new TreeMap<>();
    if (original != null) {
      annotations.put(ORIGINAL_ANNOTATION, original);
    }
    if (!overwritten.isEmpty()) {
      annotations.put(OVERWRITTEN_ANNOTATION, scope + String.join(",", overwritten));
    }
    return annotations;
  }

  /** What a hashed ConfigMap stores of this in its data. */
  Map<String, String> data() {
    return originalCsv.isEmpty() || originalCsv.length() > CsvReader.MAX_CHARACTERS
        ? Map.of()
        : Map.of(ORIGINAL_CSV_KEY, originalCsv);
  }

  private String kindOfOriginal() {
    if (original == null) {
      return "absent";
    }
    return original.isEmpty() ? "empty" : NAMED;
  }
}
