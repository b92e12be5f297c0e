package dev.gpumon.app.operator.install;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Watches;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** All of the install part's reads. For one thread. */
public final class InstallObserver implements AutoCloseable {
  /** Tenants can create monitors and Prometheuses. These bound what they can make us keep. */
  private static final int MOST_FOREIGN = 200;

  private static final int LONGEST_FOREIGN = 8 << 10;

  private static final Fields PROMETHEUS =
      Fields.of(
          "spec/podMonitorSelector,podMonitorNamespaceSelector,serviceMonitorSelector,serviceMonitorNamespaceSelector",
          "spec/ruleSelector,ruleNamespaceSelector,ignoreNamespaceSelectors",
          "spec/enforcedNamespaceLabel,excludedFromEnforcement,prometheusRulesExcludedFromEnforce");
  private static final Fields MONITOR =
      Fields.of(
          "metadata/labels",
          "spec/selector,namespaceSelector",
          "spec/endpoints/port,portNumber,targetPort",
          "spec/podMetricsEndpoints/port,portNumber,targetPort");

  private final Watches watches;
  private final String namespace;

  public InstallObserver(KubernetesClient client, String namespace, Runnable onChange) {
    this.watches = new Watches(client, onChange);
    this.namespace = namespace;
  }

  /** Throws {@link NotKnownException}. */
  public InstallState observe(List<KeyRef.Resolved> secrets) {
    ClusterPolicy policy = ClusterPolicy.find(watches::read);
    String stack = policy == null ? null : policy.namespace();
    List<HasMetadata> ours = new ArrayList<>();
    Stream.of(ConfigMap.class, DaemonSet.class, Deployment.class)
        .forEach(
            type ->
                ours.addAll(
                    watches.read(Watches.whole(type, namespace).labelled(Names.COMPONENT_LABEL))));

    Map<ForeignKind, List<GenericKubernetesResource>> optional = new EnumMap<>(ForeignKind.class);
    Map<ForeignKind, String> unknown = new EnumMap<>(ForeignKind.class);
    BiConsumer<ForeignKind, ResourceQuery<GenericKubernetesResource>> read =
        (kind, source) -> {
          try {
            watches.readIfServed(source).ifPresent(objects -> optional.put(kind, objects));
          } catch (NotKnownException e) {
            unknown.put(kind, String.valueOf(e.getMessage()));
          }
        };
    for (ForeignKind kind :
        List.of(
            ForeignKind.POD_MONITOR, ForeignKind.PROMETHEUS_RULE, ForeignKind.GRAFANA_DASHBOARD)) {
      read.accept(kind, own(kind));
      ours.addAll(requireNonNullElse(optional.replace(kind, List.of()), List.of()));
    }
    read.accept(
        ForeignKind.PROMETHEUS, foreign(ForeignKind.PROMETHEUS, "", PROMETHEUS, object -> true));
    if (stack != null) {
      for (ForeignKind kind : List.of(ForeignKind.SERVICE_MONITOR, ForeignKind.POD_MONITOR)) {
        try {
          watches
              .readIfServed(
                  foreign(
                      kind,
                      " that look at namespace " + stack,
                      MONITOR,
                      monitor -> mayScrape(kind, monitor, stack)))
              .ifPresent(objects -> optional.put(kind, objects));
        } catch (NotKnownException e) {
          // We have none of this kind, so only the question of who scrapes the exporter stays open.
          unknown.put(ForeignKind.SERVICE_MONITOR, String.valueOf(e.getMessage()));
        }
      }
    }

    Map<String, ObjectMeta> namespaces =
        namespaces(optional.values().stream().flatMap(List::stream));
    var cluster =
        new InstallState(
            Optional.ofNullable(namespaces.get("kube-system")).map(ObjectMeta::getUid).orElse(""),
            policy,
            policy == null || stack == null
                ? Map.of()
                : watches
                    .read(Watches.named(DaemonSet.class, stack, policy.exporterName()))
                    .stream()
                    .findFirst()
                    .map(set -> set.getSpec().getTemplate().getMetadata().getLabels())
                    .orElse(Map.of()),
            ours,
            secrets.stream()
                .map(KeyRef.Resolved::name)
                .distinct()
                .<HasMetadata>flatMap(
                    name -> watches.read(Watches.named(Secret.class, namespace, name)).stream())
                .toList(),
            optional,
            unknown,
            namespaces.values().stream()
                .collect(toMap(ObjectMeta::getName, ObjectMeta::getLabels)));
    watches.sweep();
    return cluster;
  }

  private Map<String, ObjectMeta> namespaces(Stream<GenericKubernetesResource> foreign) {
    Set<String> names =
        Stream.concat(
                Stream.of("kube-system", namespace),
                foreign
                    .filter(object -> !object.getKind().equals(ForeignKind.PROMETHEUS.id()))
                    .map(object -> object.getMetadata().getNamespace()))
            .collect(toCollection(TreeSet::new));
    var source =
        new ResourceQuery<ObjectMeta>(
            "the namespaces " + String.join(", ", names),
            "/api/v1/namespaces",
            Fields.of("metadata/uid,labels"),
            object -> {
              if (!names.contains(object.at("/metadata/name").asText())) {
                return null;
              }
              if (object.toString().length() > LONGEST_FOREIGN) {
                object.withObjectProperty("metadata").remove("labels");
              }
              return Kube.SERIALIZATION.convertValue(object.get("metadata"), ObjectMeta.class);
            });
    return watches.read(source).stream().collect(toMap(ObjectMeta::getName, meta -> meta));
  }

  private ResourceQuery<GenericKubernetesResource> own(ForeignKind kind) {
    return new ResourceQuery<GenericKubernetesResource>(
            "our " + kind.plural(),
            kind.path(namespace),
            Fields.ALL,
            object -> generic(kind, object))
        .labelled(Names.COMPONENT_LABEL);
  }

  private static ResourceQuery<GenericKubernetesResource> foreign(
      ForeignKind kind, String which, Fields fields, Predicate<JsonNode> wanted) {
    return new ResourceQuery<>(
        "the " + kind.plural() + which,
        kind.path(null),
        fields,
        object ->
            wanted.test(object) && object.toString().length() <= LONGEST_FOREIGN
                ? generic(kind, object)
                : null,
        MOST_FOREIGN);
  }

  private static GenericKubernetesResource generic(ForeignKind kind, JsonNode object) {
    GenericKubernetesResource bound = Watches.bind(object, GenericKubernetesResource.class);
    bound.setApiVersion(kind.apiVersion());
    bound.setKind(kind.id());
    return bound;
  }

  /**
   * Whether a monitor looks at the exporter's namespace and port. The planner tries its selector.
   */
  private static boolean mayScrape(ForeignKind kind, JsonNode monitor, String stack) {
    JsonNode spec = monitor.path("spec");
    JsonNode names = spec.at("/namespaceSelector/matchNames");
    boolean inScope =
        spec.at("/namespaceSelector/any").asBoolean()
            || (names.isEmpty()
                ? monitor.at("/metadata/namespace").asText().equals(stack)
                : names.valueStream().anyMatch(name -> name.asText().equals(stack)));
    return inScope
        && spec.path(kind == ForeignKind.SERVICE_MONITOR ? "endpoints" : "podMetricsEndpoints")
            .valueStream()
            .anyMatch(
                endpoint ->
                    endpoint.has("port")
                        ? endpoint
                            .path("port")
                            .asText()
                            .equals(kind == ForeignKind.SERVICE_MONITOR ? "gpu-metrics" : "metrics")
                        : Set.of("9400", "metrics")
                            .contains(
                                endpoint
                                    .path("portNumber")
                                    .asText(endpoint.path("targetPort").asText("9400"))));
  }

  @Override
  public void close() {
    watches.close();
  }
}
