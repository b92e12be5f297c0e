package dev.gpumon.app.operator;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.health.operator.NodeGpuHealth;
import dev.gpumon.health.operator.NodeWriter;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Deletable;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Does the work of {@code gpumon uninstall}. It removes what Helm does not know of, while the
 * operator is still there to restore the ClusterPolicy.
 *
 * @param say prints a line for the user
 */
public record Uninstaller(KubernetesClient client, String namespace, Consumer<String> say) {
  private static final Duration AGENTS_TIMEOUT = Duration.ofSeconds(30);

  /** The reasons of the conditions that name something which the operator may no longer undo. */
  private static final Set<String> LEFT_BEHIND = Set.of(ExporterPlanner.NOT_RELEASED, "LeftBehind");

  /** Returns the lines that say what {@link #run} would do, for a person to agree to. */
  public List<String> intentions() {
    List<String> lines = new ArrayList<>();
    lines.add("On " + client.getMasterUrl() + ", uninstalling will:");
    StoredGpuMonitoring.read(client)
        .ifPresent(resource -> lines.addAll(effectsOfDeleting(resource)));
    lines.add(
        "- delete the GpuNodeReports ("
            + StoredNodeReport.VERSIONS.listIfServed(client).size()
            + "), with their present faults and findings");
    lines.add("The ledger, the jobs' reports, the cards' history, the CRDs and the operator stay.");
    lines.addAll(leftToTheUser());
    return lines;
  }

  private List<String> effectsOfDeleting(StoredGpuMonitoring resource) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "- delete GpuMonitoring cluster, and with it the agents, dashboards, alert rules and"
            + " tenants' reports");
    GpuMonitoringStatus status = resource.status();
    if (status == null || !InstallMode.Observe.name().equals(status.mode())) {
      ClusterPolicy policy = ClusterPolicy.read(client);
      if (policy != null && policy.ownedByUs()) {
        lines.add("- put " + policy.describe() + " back as it was, which restarts dcgm-exporter");
      }
      lines.add("- take the conditions GpuHealthy and GpuDegraded off the Nodes");
    }
    return lines;
  }

  private List<String> leftToTheUser() {
    return Stream.concat(cordonsThatStay().stream(), whatTheOperatorCannotUndo().stream()).toList();
  }

  private List<String> cordonsThatStay() {
    List<String> nodes =
        FleetSnapshot.NODES.where("spec.unschedulable=true").list(client).stream()
            .filter(Uninstaller::isHandedOver)
            .map(NodeFacts::name)
            .sorted()
            .toList();
    return nodes.isEmpty() ? List.of() : List.of(NodeWriter.describeHandOver(nodes));
  }

  private static boolean isHandedOver(NodeFacts node) {
    return node.marks().cordon() == NodeMarks.Cordon.OURS
        && NodeGpuHealth.NONE.desiredMarks(node, NodeActions.Disabled).cordon()
            == NodeMarks.Cordon.THEIRS;
  }

  /** The operator has lost the rights for these, and the status that says so is about to go. */
  private List<String> whatTheOperatorCannotUndo() {
    return StoredGpuMonitoring.read(client)
        .map(StoredGpuMonitoring::status)
        .map(GpuMonitoringStatus::conditions)
        .orElse(List.of())
        .stream()
        .filter(
            condition ->
                condition.getReason() != null && LEFT_BEHIND.contains(condition.getReason()))
        .map(condition -> "This is left to you: " + Text.printable(condition.getMessage()))
        .toList();
  }

  /** Returns false if the operator did not let the resource go in time. */
  public boolean run(Duration timeout) {
    if (!deleteResource(timeout)) {
      return false;
    }
    awaitAgentsGone();
    say.accept("Deleting the GpuNodeReports.");
    client.resources(StoredNodeReport.Key.class).delete();
    deleteHelmTestPod();
    tieLeaseToOperator();
    return true;
  }

  private boolean deleteResource(Duration timeout) {
    var resource = client.resources(GpuMonitoringReconciler.Key.class).withName(Names.RESOURCE);
    if (resource.get() == null) {
      return true;
    }
    leftToTheUser().forEach(say);
    say.accept("Deleting GpuMonitoring " + Names.RESOURCE + ".");
    resource.delete();
    return Threads.await(timeout, () -> resource.get() == null);
  }

  /**
   * An agent that still runs would write its report again. One on a dead node never leaves, but it
   * never writes either, so the timeout is no error.
   */
  private void awaitAgentsGone() {
    var agents =
        client
            .pods()
            .inNamespace(namespace)
            .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT);
    var unused =
        Threads.await(
            AGENTS_TIMEOUT,
            () -> agents.list(new ListOptionsBuilder().withLimit(1L).build()).getItems().isEmpty());
  }

  /** Helm itself leaves the pod of a helm test behind. */
  private void deleteHelmTestPod() {
    client
        .pods()
        .inNamespace(namespace)
        .withField("metadata.name", "gpumon-test")
        .resources()
        .forEach(Deletable::delete);
  }

  /** The operator would renew a deleted Lease, so the Lease is made to go with its Deployment. */
  private void tieLeaseToOperator() {
    Deployment operator =
        client.apps().deployments().inNamespace(namespace).withName(Names.OPERATOR).get();
    var lease = client.leases().inNamespace(namespace).withName(Names.OPERATOR);
    if (operator != null && lease.get() != null) {
      var patch =
          Map.of(
              "metadata", Map.of("ownerReferences", List.of(ApiWrites.ownerReference(operator))));
      lease.patch(PatchContext.of(PatchType.JSON_MERGE), Kube.SERIALIZATION.asJson(patch));
    }
  }
}
