package dev.gpumon.fleet.cli;

import dev.gpumon.api.namespacereport.NamespaceStatus.OnNode;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;

/**
 * What {@code top} and {@code ps} could read with the user's rights: the whole fleet, or else one
 * namespace's report.
 */
public sealed interface ReadScope {

  /** The user may read every node's report. */
  record WholeFleet(ClusterView view) implements ReadScope {}

  /**
   * The user may read only a namespace's GpuNamespaceReport.
   *
   * @param gaps why that report may not be complete
   */
  record Tenant(List<OnNode> nodes, List<String> gaps) implements ReadScope {}

  static ReadScope read(KubernetesClient client, ScopeOptions options) {
    String namespace = options.namespace();
    try {
      return new WholeFleet(ClusterView.read(client, StoredNodeReport.WHOLE, options.node));
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      if (namespace == null) {
        throw needsNamespace(e, "gpumon-view");
      }
      return TenantReader.read(client, namespace, options.node);
    }
  }

  /** The error for a user who lacks this ClusterRole and has named no namespace. */
  static IllegalStateException needsNamespace(KubernetesClientException refusal, String role) {
    return new IllegalStateException(
        "you may not read the whole fleet, which needs the ClusterRole "
            + role
            + ". For your own namespace, add -n NAMESPACE. "
            + Text.cause(refusal));
  }
}
