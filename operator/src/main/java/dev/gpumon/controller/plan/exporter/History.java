package dev.gpumon.controller.plan.exporter;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.controller.observe.ExporterPod;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.plan.Metadata;
import dev.gpumon.dcgm.MetricsCsv;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What must outlive the operator, as annotations on the metrics ConfigMaps. Those have no owner,
 * since one that is mounted must never be garbage-collected.
 */
final class History {
  private static final String ROLLED_OUT = Names.GROUP + "/rolled-out-at";
  private static final String FAILED_ON = Names.GROUP + "/failed-on";
  private static final String FAILURE = Names.GROUP + "/failure";
  private static final String SICK = Names.GROUP + "/sick-before";
  private static final String CHANGED = Names.GROUP + "/changed-at";
  private static final String REVISION = Names.GROUP + "/revision";

  private final String namespace;
  private final Map<String, ConfigMap> maps = new TreeMap<>();
  private final Map<String, Revision> revisions = new TreeMap<>();

  History(Stack stack, String namespace) {
    this.namespace = namespace;
    stack.metricsMaps().stream()
        .filter(map -> namespace.equals(map.getMetadata().getNamespace()))
        .forEach(map -> maps.put(map.getMetadata().getName(), map));
    hashedMaps().stream().map(History::read).forEach(this::put);
  }

  List<ConfigMap> hashedMaps() {
    return maps.values().stream()
        .filter(map -> Stack.isHashed(map.getMetadata().getName()))
        .toList();
  }

  Collection<Revision> revisions() {
    return revisions.values();
  }

  void put(Revision revision) {
    revisions.put(revision.name(), revision);
  }

  /** This content with what is known of it. */
  Revision of(String csv) {
    Revision fresh = Revision.of(csv);
    return revisions.getOrDefault(fresh.name(), fresh).holding(csv);
  }

  /** What a pod gets that mounts this ConfigMap now. */
  Optional<Revision> behind(@Nullable String configMap) {
    String name = Stack.FIXED_NAME.equals(configMap) ? fixedAnnotation(REVISION) : configMap;
    return Optional.ofNullable(name).map(revisions::get);
  }

  Optional<Revision> lastGood() {
    return revisions.values().stream()
        .filter(each -> each.rolledOutAt() != null && each.intact())
        .max(Comparator.comparing(each -> String.valueOf(each.rolledOutAt())));
  }

  /**
   * A mount by subPath never refreshes: only a pod made after the last change has the fixed
   * ConfigMap's content.
   */
  boolean runs(ExporterPod pod, String configMap) {
    return pod.configMap().equals(configMap)
        && (!configMap.equals(Stack.FIXED_NAME) || pod.created().isAfter(fixedChangedAt()));
  }

  Instant fixedChangedAt() {
    try {
      return Instant.parse(requireNonNullElse(fixedAnnotation(CHANGED), ""));
    } catch (DateTimeParseException e) {
      return Instant.EPOCH;
    }
  }

  boolean fixedHolds(Revision revision) {
    return revision.name().equals(fixedAnnotation(REVISION));
  }

  ConfigMap fixedMap(Revision revision, Instant now) {
    Map<String, String> annotations = new TreeMap<>(Map.of(REVISION, revision.name()));
    String changed =
        fixedHolds(revision) || !maps.containsKey(Stack.FIXED_NAME)
            ? fixedAnnotation(CHANGED)
            : Kube.timestamp(now);
    if (changed != null) {
      annotations.put(CHANGED, changed);
    }
    return map(Stack.FIXED_NAME, annotations, Map.of(MetricsCsv.KEY, revision.csv()));
  }

  ConfigMap hashedMap(Revision revision, Ledger ledger) {
    Map<String, @Nullable String> entries = new TreeMap<>(ledger.annotations());
    entries.put(ROLLED_OUT, revision.rolledOutAt());
    entries.put(FAILED_ON, revision.failedOn());
    entries.put(FAILURE, revision.failure());
    entries.put(
        SICK,
        revision.sickBefore().isEmpty()
            ? null
            : String.join(",", new TreeSet<>(revision.sickBefore())));
    entries.values().removeIf(Objects::isNull);
    Map<String, String> data = new TreeMap<>(ledger.data());
    data.put(MetricsCsv.KEY, revision.csv());
    return map(revision.name(), entries, data);
  }

  private ConfigMap map(String name, Map<String, String> annotations, Map<String, String> data) {
    return new ConfigMapBuilder()
        .withMetadata(
            Metadata.of(namespace, name, Stack.COMPONENT, Map.of())
                .withAnnotations(annotations)
                .build())
        .withData(data)
        .build();
  }

  private @Nullable String fixedAnnotation(String key) {
    ConfigMap map = maps.get(Stack.FIXED_NAME);
    return map == null ? null : map.getMetadata().getAnnotations().get(key);
  }

  private static Revision read(ConfigMap map) {
    Map<String, String> notes = map.getMetadata().getAnnotations();
    return new Revision(
        map.getMetadata().getName(),
        map.getData().getOrDefault(MetricsCsv.KEY, ""),
        notes.get(ROLLED_OUT),
        notes.get(FAILED_ON),
        notes.get(FAILURE),
        Stream.ofNullable(notes.get(SICK))
            .flatMap(nodes -> Arrays.stream(nodes.split(",", -1)))
            .collect(toSet()));
  }
}
