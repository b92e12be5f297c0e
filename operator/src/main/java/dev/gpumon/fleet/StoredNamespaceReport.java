package dev.gpumon.fleet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds and reads the GpuNamespaceReport of a namespace, for the operator and for tenants. */
public final class StoredNamespaceReport {

  /** The status is bound in a second step, so that an error in it reaches the user. */
  private record Json(JsonNode status) {}

  private StoredNamespaceReport() {}

  /** The path of the reports of one namespace. Null stands for all namespaces. */
  public static String path(@Nullable String namespace) {
    return ApiPaths.of(GpuNamespaceReport.class, namespace);
  }

  public static GpuNamespaceReport named(String namespace) {
    var report = new GpuNamespaceReport();
    report.setMetadata(
        new ObjectMetaBuilder().withNamespace(namespace).withName(GpuNamespaceReport.NAME).build());
    return report;
  }

  /** Returns empty if the namespace has no report. Throws if the cluster has no such kind. */
  public static Optional<NamespaceStatus> read(KubernetesClient client, String namespace) {
    return ResourceQuery.of("the GpuNamespaceReport", path(namespace), Json.class)
        .where("metadata.name=" + GpuNamespaceReport.NAME)
        .list(client)
        .stream()
        .findFirst()
        .map(
            report ->
                Documents.bindKnown(
                    "the GpuNamespaceReport's status", report.status(), NamespaceStatus.class));
  }
}
