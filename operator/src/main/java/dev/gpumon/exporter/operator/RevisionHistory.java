package dev.gpumon.exporter.operator;

import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.install.ObjectMetadata;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What must outlive the operator, as annotations on the metrics ConfigMaps. Those have no owner,
 * since one that is mounted must never be garbage-collected.
 */
final class RevisionHistory {

  private static final String CHANGED = Names.GROUP + "/changed-at";
  private static final String REVISION = Names.GROUP + "/revision";

  private final String namespace;
  private final Map<String, ConfigMap> maps = new TreeMap<>();
  private final Map<String, Revision> revisions = new TreeMap<>();

  RevisionHistory(ExporterState stack, String namespace) {
    this.namespace = namespace;
    stack.metricsMaps().stream()
        .filter(map -> namespace.equals(map.getMetadata().getNamespace()))
        .forEach(map -> maps.put(map.getMetadata().getName(), map));
    hashedMaps().stream()
        .map(RevisionHistory::read)
        .forEach(revision -> revisions.put(revision.name(), revision));
  }

  List<ConfigMap> hashedMaps() {
    return maps.values().stream()
        .filter(map -> ExporterState.isHashed(map.getMetadata().getName()))
        .toList();
  }

  Collection<Revision> revisions() {
    return revisions.values();
  }

  /** This content with what is known of it. */
  Revision of(String csv) {
    Revision fresh = Revision.of(csv);
    return fresh.in(revisions.getOrDefault(fresh.name(), fresh).phase());
  }

  /** Empty if it has no ConfigMap yet. */
  Optional<Instant> writtenAt(Revision revision) {
    return Optional.ofNullable(maps.get(revision.name()))
        .map(map -> PhaseAnnotations.time(map.getMetadata().getCreationTimestamp()));
  }

  /** What a pod gets that mounts this ConfigMap now. */
  Optional<Revision> behind(@Nullable String configMap) {
    String name =
        ExporterState.FIXED_NAME.equals(configMap) ? fixedAnnotation(REVISION) : configMap;
    return Optional.ofNullable(name).map(revisions::get);
  }

  /** Where to go back to, best first. One that is not verified may yet be blamed. */
  Stream<Revision> fallbacks(String named) {
    Optional<Revision> good = lastGood(named);
    return Stream.concat(
        good.stream(),
        good
            .filter(each -> each.phase() instanceof Phase.Unverified)
            .flatMap(
                unverified -> newest(each -> each.phase() instanceof Phase.Passed && each.intact()))
            .stream());
  }

  private Optional<Revision> newest(Predicate<Revision> good) {
    return revisions.values().stream()
        .filter(good)
        .max(Comparator.comparing(each -> each.phase().goodSince().orElseThrow()));
  }

  /** What is behind {@code named} if that is good, else the one that became so last. */
  private Optional<Revision> lastGood(String named) {
    Predicate<Revision> good = each -> each.phase().goodSince().isPresent() && each.intact();
    return behind(named).filter(good).or(() -> newest(good));
  }

  boolean runs(ExporterPod pod, String configMap) {
    return runs(pod.configMap(), pod.created(), configMap);
  }

  /**
   * A mount by subPath never refreshes: only a pod made after the last change has the fixed
   * ConfigMap's content.
   */
  boolean runs(String mounted, Instant created, String configMap) {
    return mounted.equals(configMap)
        && (!configMap.equals(ExporterState.FIXED_NAME) || created.isAfter(fixedChangedAt()));
  }

  Instant fixedChangedAt() {
    return PhaseAnnotations.time(fixedAnnotation(CHANGED));
  }

  boolean fixedHolds(Revision revision) {
    return revision.name().equals(fixedAnnotation(REVISION));
  }

  ConfigMap fixedMap(Revision revision, Instant now) {
    Map<String, String> annotations = new TreeMap<>(Map.of(REVISION, revision.name()));
    String changed =
        fixedHolds(revision) || !maps.containsKey(ExporterState.FIXED_NAME)
            ? fixedAnnotation(CHANGED)
            : Kube.timestamp(now);
    if (changed != null) {
      annotations.put(CHANGED, changed);
    }
    return map(ExporterState.FIXED_NAME, annotations, Map.of(MetricsCsv.KEY, revision.csv()));
  }

  ConfigMap hashedMap(Revision revision, FieldTakeover ledger) {
    Map<String, String> entries = new TreeMap<>(ledger.annotations());
    entries.putAll(PhaseAnnotations.write(revision.phase()));
    Map<String, String> data = new TreeMap<>(ledger.data());
    data.put(MetricsCsv.KEY, revision.csv());
    return map(revision.name(), entries, data);
  }

  private ConfigMap map(String name, Map<String, String> annotations, Map<String, String> data) {
    return new ConfigMapBuilder()
        .withMetadata(
            ObjectMetadata.of(namespace, name, ExporterState.COMPONENT, Map.of())
                .withAnnotations(annotations)
                .build())
        .withData(data)
        .build();
  }

  private @Nullable String fixedAnnotation(String key) {
    ConfigMap map = maps.get(ExporterState.FIXED_NAME);
    return map == null ? null : map.getMetadata().getAnnotations().get(key);
  }

  private static Revision read(ConfigMap map) {
    return new Revision(
        map.getMetadata().getName(),
        map.getData().getOrDefault(MetricsCsv.KEY, ""),
        PhaseAnnotations.read(map.getMetadata().getAnnotations()));
  }
}
