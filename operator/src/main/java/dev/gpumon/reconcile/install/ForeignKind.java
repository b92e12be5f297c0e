package dev.gpumon.reconcile.install;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The kinds of other projects that we read or write. Their CRDs may come and go at any time. */
public enum ForeignKind {
  CLUSTER_POLICY("nvidia.com", "v1", "ClusterPolicy", "clusterpolicies"),
  GPU_CLUSTER("nvidia.com", "v1alpha1", "GPUCluster", "gpuclusters"),
  PROMETHEUS("monitoring.coreos.com", "v1", "Prometheus", "prometheuses"),
  SERVICE_MONITOR("monitoring.coreos.com", "v1", "ServiceMonitor", "servicemonitors"),
  POD_MONITOR("monitoring.coreos.com", "v1", "PodMonitor", "podmonitors"),
  PROMETHEUS_RULE("monitoring.coreos.com", "v1", "PrometheusRule", "prometheusrules"),
  GRAFANA_DASHBOARD("grafana.integreatly.org", "v1beta1", "GrafanaDashboard", "grafanadashboards");

  private final String group;
  private final String version;
  private final String id;
  private final String plural;

  ForeignKind(String group, String version, String id, String plural) {
    this.group = group;
    this.version = version;
    this.id = id;
    this.plural = plural;
  }

  public static ForeignKind of(HasMetadata object) {
    return Arrays.stream(values())
        .filter(kind -> kind.id.equals(object.getKind()))
        .findFirst()
        .orElseThrow();
  }

  public String id() {
    return id;
  }

  public String apiVersion() {
    return group + "/" + version;
  }

  public String plural() {
    return plural;
  }

  /** Returns the API path of its objects in this namespace, or with null in all namespaces. */
  public String path(@Nullable String namespace) {
    return "/apis/"
        + apiVersion()
        + "/"
        + (namespace == null ? "" : "namespaces/" + namespace + "/")
        + plural;
  }

  /** Describes the kind to fabric8, which then needs no discovery request. */
  public ResourceDefinitionContext context() {
    return new ResourceDefinitionContext.Builder()
        .withGroup(group)
        .withVersion(version)
        .withKind(id)
        .withPlural(plural)
        .withNamespaced(!group.equals("nvidia.com"))
        .build();
  }

  /** Makes an object of this kind, for us to write. */
  public GenericKubernetesResource object(ObjectMeta metadata, JsonNode spec) {
    return new GenericKubernetesResourceBuilder()
        .withApiVersion(apiVersion())
        .withKind(id)
        .withMetadata(metadata)
        .addToAdditionalProperties("spec", spec)
        .build();
  }
}
