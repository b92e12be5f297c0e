package dev.gpumon.fleet.cli;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fleet as a command reads it, once and with the user's own rights.
 *
 * @param reports by node, also the stale ones, because their faults and history still hold
 * @param nodes by name
 */
public record ClusterView(
    StoredGpuMonitoring resource,
    Fleet fleet,
    Map<String, NodeStatus> reports,
    Map<String, NodeFacts> nodes) {

  /**
   * Reads the GpuMonitoring, and then the Nodes, the agents' pods and the reports side by side.
   *
   * @param reportQuery says what to keep of each report
   * @param node if not null, only this node is read
   */
  public static ClusterView read(
      KubernetesClient client, ResourceQuery<StoredNodeReport> reportQuery, @Nullable String node) {
    if (node != null && !node.matches(KeyRef.OBJECT)) {
      throw new BadInputException("--node: '" + node + "' is not a node's name");
    }
    StoredGpuMonitoring resource = requireGpuMonitoring(client);
    // That read came from etcd. So this server is not cut off, and its cache is at most a moment
    // behind.
    var nodeList = startListing(client, narrowed(FleetSnapshot.NODES, node));
    var agentList = startListing(client, AgentPod.in(resource.namespace()));
    var reportList = startListing(client, narrowed(reportQuery, node));
    List<NodeFacts> nodes = await(nodeList);
    List<StoredNodeReport> reports = await(reportList);
    List<AgentPod> agents;
    try {
      agents = await(agentList);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      agents = agentsByReports(client, resource, reports);
    }

    var snapshot = new FleetSnapshot(nodes, agents, reports, null);
    Fleet fleet = snapshot.fleet(resource.nodes());
    if (node != null && fleet.nodes().isEmpty()) {
      throw new BadInputException("--node: there is no GPU node named " + node);
    }
    Map<String, NodeFacts> nodesByName = new HashMap<>();
    nodes.forEach(each -> nodesByName.put(each.name(), each));
    return new ClusterView(resource, fleet, new TreeMap<>(snapshot.statuses()), nodesByName);
  }

  private static StoredGpuMonitoring requireGpuMonitoring(KubernetesClient client) {
    return StoredGpuMonitoring.read(client)
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "this cluster has no GpuMonitoring, so nothing is monitored; see"
                        + " docs/tasks/install.md"));
  }

  private static <T> ResourceQuery<T> narrowed(ResourceQuery<T> query, @Nullable String name) {
    return name == null ? query : query.where("metadata.name=" + name);
  }

  /**
   * Stands in for the agents' pods, which the ClusterRole gpumon-view alone may not list. A working
   * operator marks each report whose agent is gone. Without one, no report counts as current.
   */
  private static List<AgentPod> agentsByReports(
      KubernetesClient client, StoredGpuMonitoring resource, List<StoredNodeReport> reports) {
    Optional<String> operatorError =
        resource.suspended()
            ? Optional.of("it is suspended")
            : OperatorLiveness.whyNotRunning(client, resource.namespace());
    if (operatorError.isEmpty()) {
      return AgentPod.byReports(reports);
    }
    String error =
        "you may not list the agents' pods, and the operator cannot confirm that they are running: "
            + operatorError.get();
    return reports.stream().map(report -> new AgentPod(report.node(), "", false, error)).toList();
  }

  private static <T> CompletableFuture<List<T>> startListing(
      KubernetesClient client, ResourceQuery<T> query) {
    return CompletableFuture.supplyAsync(
        () -> query.listCached(client), task -> Threads.named("list").newThread(task).start());
  }

  /** Throws what the listing threw. */
  public static <T> T await(CompletableFuture<T> listing) {
    try {
      return listing.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** The node label that names a pool. It is empty if there is none, or the spec has an error. */
  public String poolLabel() {
    try {
      return resource.usage().poolLabel();
    } catch (BadInputException e) {
      return "";
    }
  }

  /** The reasons why a listing of this fleet may not be complete. */
  public List<String> gaps() {
    List<String> gaps = new ArrayList<>();
    if (fleet.nodes().isEmpty()) {
      gaps.add("no GPU node was found");
    }
    if (!fleet.blindSpots().isEmpty()) {
      gaps.add("not fully seen: " + Text.some(fleet.blindSpots()));
    }
    if (fleet.leftOut() > 0) {
      gaps.add(fleet.caveat().strip());
    }
    return gaps;
  }

  /**
   * How many cards a node should have: those of its last report, and any that it has lost. Without
   * a report of any card, it is the number that the Node claims.
   */
  public int cards(String node) {
    NodeStatus report = reports.get(node);
    if (report == null || report.gpuCount() == 0) {
      return Optional.ofNullable(nodes.get(node)).map(NodeFacts::gpus).orElse(0);
    }
    Set<String> lost = new HashSet<>(brokenCards(report));
    report.gpus().forEach(gpu -> lost.remove(gpu.uuid()));
    return report.gpuCount() + lost.size();
  }

  /** The UUIDs of the cards that need a repair. */
  public static Set<String> brokenCards(NodeStatus report) {
    return Stream.ofNullable(report.faults())
        .flatMap(List::stream)
        .flatMap(
            fault ->
                fault.hitsEveryGpu()
                    ? report.gpus().stream().map(NodeStatus.GpuSummary::uuid)
                    : Stream.ofNullable(fault.gpuUuid()))
        .collect(toSet());
  }
}
