package dev.gpumon.controller;

import dev.gpumon.api.Names;
import dev.gpumon.controller.node.NodeReconciler;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Removes what Helm does not know of, while the operator is still there to restore the
 * ClusterPolicy.
 */
public record Uninstaller(KubernetesClient client, String namespace, Consumer<String> say) {

  /** Returns false if the operator did not let the resource go in time. */
  public boolean run(Duration timeout) {
    var resource = client.resources(GpuMonitoringReconciler.Key.class).withName(Names.RESOURCE);
    if (resource.get() != null) {
      say.accept("Deleting GpuMonitoring " + Names.RESOURCE + ".");
      resource.delete();
      if (!Threads.await(timeout, () -> resource.get() == null)) {
        return false;
      }
    }
    // A living agent would write its report again. One on a dead node never leaves, and never
    // writes.
    var agents =
        client
            .pods()
            .inNamespace(namespace)
            .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT);
    var unused =
        Threads.await(
            Duration.ofSeconds(30),
            () -> agents.list(new ListOptionsBuilder().withLimit(1L).build()).getItems().isEmpty());
    say.accept("Deleting the GpuNodeReports.");
    client.resources(NodeReconciler.Key.class).delete();
    tieLeaseToOperator();
    return true;
  }

  /** The operator would renew a deleted Lease, so the Lease is made to go with its Deployment. */
  private void tieLeaseToOperator() {
    Deployment operator =
        client.apps().deployments().inNamespace(namespace).withName(Names.OPERATOR).get();
    var lease = client.leases().inNamespace(namespace).withName(Names.OPERATOR);
    if (operator != null && lease.get() != null) {
      lease.patch(
          PatchContext.of(PatchType.JSON_MERGE),
          Kube.SERIALIZATION.asJson(
              Map.of(
                  "metadata", Map.of("ownerReferences", List.of(Kube.ownerReference(operator))))));
    }
  }
}
