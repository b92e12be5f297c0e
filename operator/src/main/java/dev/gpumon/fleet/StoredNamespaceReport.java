package dev.gpumon.fleet;

import dev.gpumon.api.Names;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A GpuNamespaceReport as it is stored. */
public final class StoredNamespaceReport {

  private StoredNamespaceReport() {}

  /** Of one namespace, or with null of all. */
  public static String path(@Nullable String namespace) {
    return "/apis/"
        + Names.GROUP
        + "/"
        + Names.VERSION
        + (namespace == null ? "" : "/namespaces/" + namespace)
        + "/gpunamespacereports";
  }

  public static GpuNamespaceReport named(String namespace) {
    var report = new GpuNamespaceReport();
    report.setMetadata(
        new ObjectMetaBuilder().withNamespace(namespace).withName(GpuNamespaceReport.NAME).build());
    return report;
  }

  /** Empty if the namespace has none. Throws if the cluster has no such kind. */
  public static Optional<NamespaceStatus> read(KubernetesClient client, String namespace) {
    return new ResourceQuery<NamespaceStatus>(
            "the GpuNamespaceReport",
            path(namespace),
            Fields.of("status"),
            report ->
                Documents.bindKnown(
                    "the GpuNamespaceReport's status",
                    report.path("status"),
                    NamespaceStatus.class))
        .where("metadata.name=" + GpuNamespaceReport.NAME).list(client).stream().findFirst();
  }
}
