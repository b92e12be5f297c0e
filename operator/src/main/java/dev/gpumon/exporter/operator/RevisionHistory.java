package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.reconcile.install.ObjectMetadata;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The revisions that are stored in the exporter's namespace. It reads them from our ConfigMaps, and
 * builds the ConfigMaps to write. Those have no owner reference, since a ConfigMap that a pod
 * mounts must never be garbage-collected.
 */
final class RevisionHistory {
  /** On the fixed ConfigMap: the name of the revision whose CSV it holds. */
  private static final String REVISION = Names.GROUP + "/revision";

  /** On the fixed ConfigMap: when its CSV last changed. It is absent until the first change. */
  private static final String CHANGED_AT = Names.GROUP + "/changed-at";

  private final String namespace;
  private final Map<String, ConfigMap> maps = new TreeMap<>();
  private final Map<String, Revision> revisions = new TreeMap<>();

  RevisionHistory(ExporterState state, String namespace) {
    this.namespace = namespace;
    state.remembered().stream()
        .filter(map -> namespace.equals(map.getMetadata().getNamespace()))
        .forEach(map -> maps.put(map.getMetadata().getName(), map));
    hashedMaps().stream()
        .map(RevisionHistory::read)
        .forEach(revision -> revisions.put(revision.name(), revision));
  }

  List<ConfigMap> hashedMaps() {
    return maps.values().stream()
        .filter(map -> MetricsConfigMaps.isHashed(map.getMetadata().getName()))
        .toList();
  }

  Collection<Revision> revisions() {
    return revisions.values();
  }

  /** The revision with this CSV, in its stored phase if it has one. */
  Revision of(String csv) {
    Revision untried = Revision.of(csv);
    return untried.withPhase(revisions.getOrDefault(untried.name(), untried).phase());
  }

  /** When the revision's ConfigMap was created; empty if it has none yet. */
  Optional<Instant> createdAt(Revision revision) {
    return Optional.ofNullable(maps.get(revision.name()))
        .map(map -> PhaseAnnotations.timeOrEpoch(map.getMetadata().getCreationTimestamp()));
  }

  /** The revision that a pod gets if it mounts this ConfigMap now; empty if that is not ours. */
  Optional<Revision> revisionIn(String configMap) {
    String name =
        MetricsConfigMaps.FIXED_NAME.equals(configMap) ? fixedAnnotation(REVISION) : configMap;
    return Optional.ofNullable(name).map(revisions::get);
  }

  /**
   * The revisions to roll back to, best first. The first is the one in this ConfigMap if that is
   * good, and else the one that became good last. An unverified revision may still fail, so the
   * last one that passed follows it.
   */
  List<Revision> fallbacks(String configMap) {
    Predicate<Revision> usable = revision -> revision.phase().isGood() && revision.isIntact();
    Optional<Revision> first = revisionIn(configMap).filter(usable).or(() -> newestGood(usable));
    List<Revision> fallbacks = new ArrayList<>();
    first.ifPresent(fallbacks::add);
    if (first.isPresent() && first.get().phase() instanceof Phase.Unverified) {
      newestGood(usable.and(revision -> revision.phase() instanceof Phase.Passed))
          .ifPresent(fallbacks::add);
    }
    return fallbacks;
  }

  private Optional<Revision> newestGood(Predicate<Revision> usable) {
    return revisions.values().stream()
        .filter(usable)
        .max(Comparator.comparing(revision -> revision.phase().goodSince().orElseThrow()));
  }

  Instant fixedMapChangedAt() {
    return PhaseAnnotations.timeOrEpoch(fixedAnnotation(CHANGED_AT));
  }

  boolean fixedMapHolds(Revision revision) {
    return revision.name().equals(fixedAnnotation(REVISION));
  }

  /** Builds the fixed ConfigMap with this revision's CSV in it. */
  ConfigMap fixedMap(Revision revision, Instant now) {
    Map<String, String> annotations = new TreeMap<>(Map.of(REVISION, revision.name()));
    boolean changes = maps.containsKey(MetricsConfigMaps.FIXED_NAME) && !fixedMapHolds(revision);
    String changedAt = changes ? Timestamps.format(now) : fixedAnnotation(CHANGED_AT);
    if (changedAt != null) {
      annotations.put(CHANGED_AT, changedAt);
    }
    return configMap(
        MetricsConfigMaps.FIXED_NAME, annotations, Map.of(MetricsCsv.KEY, revision.csv()));
  }

  /** Builds the revision's own ConfigMap, which also stores its phase and the takeover. */
  ConfigMap hashedMap(Revision revision, FieldTakeover takeover) {
    Map<String, String> annotations = new TreeMap<>(takeover.annotations());
    annotations.putAll(PhaseAnnotations.write(revision.phase()));
    Map<String, String> data = new TreeMap<>(takeover.data());
    data.put(MetricsCsv.KEY, revision.csv());
    return configMap(revision.name(), annotations, data);
  }

  private ConfigMap configMap(
      String name, Map<String, String> annotations, Map<String, String> data) {
    return new ConfigMapBuilder()
        .withMetadata(
            ObjectMetadata.of(namespace, name, MetricsConfigMaps.COMPONENT, Map.of())
                .withAnnotations(annotations)
                .build())
        .withData(data)
        .build();
  }

  private @Nullable String fixedAnnotation(String key) {
    ConfigMap map = maps.get(MetricsConfigMaps.FIXED_NAME);
    return map == null ? null : map.getMetadata().getAnnotations().get(key);
  }

  private static Revision read(ConfigMap map) {
    return new Revision(
        map.getMetadata().getName(),
        map.getData().getOrDefault(MetricsCsv.KEY, ""),
        PhaseAnnotations.read(map.getMetadata().getAnnotations()));
  }
}
