package dev.gpumon.app.operator;

import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.health.operator.NodeGpuHealth;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Deletable;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Removes what Helm does not know of, while the operator is still there to restore the
 * ClusterPolicy.
 */
public record Uninstaller(KubernetesClient client, String namespace, Consumer<String> say) {

  /** What {@link #run} would bring about, for a person to agree to. */
  public List<String> intentions() {
    List<String> lines =
        new ArrayList<>(List.of("On " + client.getMasterUrl() + ", uninstalling will:"));
    Optional<StoredGpuMonitoring> resource = StoredGpuMonitoring.read(client);
    if (resource.isPresent()) {
      lines.add(
          "- delete GpuMonitoring cluster, and with it the agents, dashboards, alert rules and"
              + " tenants' reports");
    }
    if (resource.isPresent()
        && !InstallMode.Observe.name()
            .equals(resource.get().object().at("/status/mode").asText())) {
      ClusterPolicy policy = ClusterPolicy.read(client);
      if (policy != null && policy.ownedByUs()) {
        lines.add("- put " + policy.describe() + " back as it was, which restarts dcgm-exporter");
      }
      lines.add("- take the condition GpuHealthy off the Nodes");
    }
    lines.add(
        "- delete the GpuNodeReports ("
            + StoredNodeReport.VERSIONS.listIfServed(client).size()
            + "), with their record of faults and findings");
    lines.add("The ledger, the CRDs and the operator stay.");
    lines.addAll(stayingCordoned());
    lines.addAll(undone());
    return lines;
  }

  /** What to tell the person who is left with these nodes' cordons. */
  public static String handOver(Collection<String> nodes) {
    return "These nodes are not known to be repaired, so they stay cordoned until you run kubectl"
        + " uncordon: "
        + String.join(", ", nodes)
        + ".";
  }

  private List<String> stayingCordoned() {
    List<String> nodes =
        FleetSnapshot.NODES.where("spec.unschedulable=true").list(client).stream()
            .filter(
                node ->
                    node.marks().cordon() == NodeMarks.Cordon.OURS
                        && NodeGpuHealth.NONE.wish(node, NodeActions.Disabled).cordon()
                            == NodeMarks.Cordon.THEIRS)
            .map(NodeFacts::name)
            .sorted()
            .toList();
    return nodes.isEmpty() ? List.of() : List.of(handOver(nodes));
  }

  /** What the operator has lost the rights to undo. The status that says so is about to go. */
  private List<String> undone() {
    return StoredGpuMonitoring.read(client).stream()
        .flatMap(resource -> resource.object().at("/status/conditions").valueStream())
        .filter(
            condition ->
                Set.of(ExporterPlanner.NOT_RELEASED, "LeftBehind")
                    .contains(condition.path("reason").asText()))
        .map(
            condition ->
                "This is left to you: " + Text.printable(condition.path("message").asText()))
        .toList();
  }

  /** Returns false if the operator did not let the resource go in time. */
  public boolean run(Duration timeout) {
    var resource = client.resources(GpuMonitoringReconciler.Key.class).withName(Names.RESOURCE);
    if (resource.get() != null) {
      stayingCordoned().forEach(say);
      undone().forEach(say);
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
    client.resources(StoredNodeReport.Key.class).delete();
    // Helm leaves the pod of a helm test.
    client
        .pods()
        .inNamespace(namespace)
        .withField("metadata.name", "gpumon-test")
        .resources()
        .forEach(Deletable::delete);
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
