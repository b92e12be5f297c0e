package dev.gpumon.fleet;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.base.kube.Watches;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The nodes, their agents and their reports, in memory. Reading it never waits. */
public final class FleetWatch implements AutoCloseable {
  private record Refusal(String time, String message) {}

  private final String namespace;
  private final WatchCache<NodeFacts> nodes;
  private final WatchCache<AgentPod> agents;
  private final WatchCache<StoredNodeReport> reports;
  private final WatchCache<Refusal> refusals;

  /** {@code onNode} is told the name of a node whose report has changed. */
  public FleetWatch(
      KubernetesClient client, String namespace, Runnable onChange, Consumer<String> onNode) {
    nodes = new WatchCache<>(client, FleetSnapshot.NODES, Watches.PERIOD, name -> onChange.run());
    agents =
        new WatchCache<>(client, AgentPod.in(namespace), Watches.PERIOD, pod -> onChange.run());
    reports =
        new WatchCache<>(
            client,
            StoredNodeReport.ESSENTIALS,
            Watches.PERIOD,
            node -> {
              onChange.run();
              onNode.accept(node);
            });
    this.namespace = namespace;
    // Where a quota or Pod Security refuses a pod, only an Event says so.
    refusals =
        new WatchCache<>(
            client,
            new ResourceQuery<Refusal>(
                    "the agents' Events",
                    Kube.path(namespace, "events"),
                    Fields.of("message,lastTimestamp"),
                    FleetWatch::refusal)
                .where(
                    "reason=FailedCreate,involvedObject.kind=DaemonSet,involvedObject.name="
                        + Names.AGENT),
            Watches.PERIOD,
            event -> onChange.run());
  }

  /** The pod's name is new at each try, and would make each a change of status. */
  private static Refusal refusal(JsonNode event) {
    return new Refusal(
        event.path("lastTimestamp").asText(),
        Text.printable(
            event
                .path("message")
                .asText()
                .replaceFirst("^.*?Error creating: (pods \"[^\"]*\" is forbidden: )?", ""),
            300));
  }

  /** Whether the first lists are under way. */
  public boolean loading() {
    return Stream.of(nodes, agents, reports)
            .allMatch(mirror -> mirror.loading() || mirror.problem() == null)
        && Stream.of(nodes, agents, reports, refusals).anyMatch(WatchCache::loading);
  }

  /** Throws {@link NotKnownException}. */
  public List<NodeFacts> nodes() {
    return current(nodes);
  }

  /** Throws {@link NotKnownException}. */
  public FleetSnapshot census() {
    return new FleetSnapshot(
        nodes(),
        current(agents),
        current(reports),
        refusals.items().stream()
            .max(Comparator.comparing(Refusal::time).thenComparing(Refusal::message))
            .map(Refusal::message)
            .orElse(null));
  }

  /** A node's last report, whether or not it can be believed. */
  public Optional<NodeStatus> report(String node) {
    return reports.get(node).map(StoredNodeReport::status);
  }

  /** Whether the pod that wrote this node's report is Ready. */
  public boolean believes(String node, NodeStatus report) {
    return agents
        .get(namespace + "/" + report.agentPod())
        .filter(pod -> pod.node().equals(node) && pod.trouble() == null)
        .isPresent();
  }

  private static <T> List<T> current(WatchCache<T> mirror) {
    String problem = mirror.problem();
    if (problem != null || !mirror.served()) {
      throw new NotKnownException(requireNonNullElse(problem, "the CRD GpuNodeReport is missing"));
    }
    return mirror.items();
  }

  @Override
  public void close() {
    Stream.of(nodes, agents, reports, refusals).forEach(WatchCache::close);
  }
}
