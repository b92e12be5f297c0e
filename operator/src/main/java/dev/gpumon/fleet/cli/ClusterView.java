package dev.gpumon.fleet.cli;

import static java.util.stream.Collectors.toMap;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a person's commands read from the cluster.
 *
 * @param reports all of them, also those of agents that are gone: their history still holds
 */
public record ClusterView(
    StoredGpuMonitoring resource,
    Fleet fleet,
    Map<String, NodeStatus> reports,
    Map<String, NodeFacts> nodes) {

  /**
   * {@code parts} says which fields of the reports are needed, and {@code node} names the only one
   * that is.
   */
  public static ClusterView read(
      KubernetesClient client, ResourceQuery<StoredNodeReport> parts, @Nullable String node) {
    if (node != null && !node.matches(KeyRef.OBJECT)) {
      throw new BadInputException("--node: '" + node + "' is not a node's name");
    }
    StoredGpuMonitoring resource =
        StoredGpuMonitoring.read(client)
            .orElseThrow(
                () ->
                    new IllegalStateException(
                        "this cluster has no GpuMonitoring, so nothing is monitored; see"
                            + " docs/install.md"));
    // That was read from etcd, so this server is not cut off, and its cache is at most a moment
    // behind.
    var nodes =
        start(
            () ->
                (node == null
                        ? FleetSnapshot.NODES
                        : FleetSnapshot.NODES.where("metadata.name=" + node))
                    .listCached(client));
    var agents = start(() -> AgentPod.in(resource.namespace()).listCached(client));
    var reports =
        start(
            () -> (node == null ? parts : parts.where("metadata.name=" + node)).listCached(client));
    var census =
        new FleetSnapshot(
            finish(nodes),
            agentsOrMarks(client, resource, agents, finish(reports)),
            finish(reports),
            null);
    Fleet fleet = census.fleet(resource.nodes());
    if (node != null && fleet.nodes().isEmpty()) {
      throw new BadInputException("--node: there is no GPU node named " + node);
    }
    return new ClusterView(
        resource,
        fleet,
        new TreeMap<>(census.statuses()),
        census.nodes().stream()
            .collect(toMap(NodeFacts::name, each -> each, (first, second) -> second)));
  }

  /** The ClusterRole gpumon-view alone lists no pods. A working operator's marks then stand in. */
  private static List<AgentPod> agentsOrMarks(
      KubernetesClient client,
      StoredGpuMonitoring resource,
      CompletableFuture<List<AgentPod>> agents,
      List<StoredNodeReport> reports) {
    try {
      return finish(agents);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      Optional<String> trouble =
          resource.suspended()
              ? Optional.of("it is suspended")
              : OperatorLiveness.trouble(client, resource.namespace());
      return trouble.isEmpty()
          ? AgentPod.byReports(reports)
          : reports.stream()
              .map(
                  report ->
                      new AgentPod(
                          report.node(),
                          "",
                          false,
                          "you may not list the agents' pods, and the operator cannot vouch for"
                              + " them: "
                              + trouble.get()))
              .toList();
    }
  }

  private static <T> CompletableFuture<List<T>> start(Supplier<List<T>> listing) {
    return CompletableFuture.supplyAsync(
        listing, task -> Threads.named("list").newThread(task).start());
  }

  private static <T> T finish(CompletableFuture<T> listing) {
    try {
      return listing.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** Why what is said of this fleet may not be all. */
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
   * The cards that a node should have: those of its last report and any that it has lost, else what
   * the Node claims.
   */
  public int cards(String node) {
    NodeStatus report = reports.get(node);
    return report == null || report.gpuCount() == 0
        ? Optional.ofNullable(nodes.get(node)).map(NodeFacts::gpus).orElse(0)
        : report.gpuCount()
            + (int)
                broken(report).stream()
                    .filter(
                        uuid -> report.gpus().stream().noneMatch(gpu -> gpu.uuid().equals(uuid)))
                    .count();
  }

  /** The UUIDs of the cards that need a repair. */
  public static Set<String> broken(NodeStatus report) {
    return Stream.ofNullable(report.faults())
        .flatMap(List::stream)
        .flatMap(fault -> Stream.ofNullable(fault.gpuUuid()))
        .collect(toSet());
  }
}
