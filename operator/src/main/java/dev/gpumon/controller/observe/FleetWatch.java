package dev.gpumon.controller.observe;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.Census;
import dev.gpumon.fleet.Report;
import dev.gpumon.support.Fields;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Mirror;
import dev.gpumon.support.Source;
import dev.gpumon.support.Text;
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
  private final Mirror<NodeFacts> nodes;
  private final Mirror<AgentPod> agents;
  private final Mirror<Report> reports;
  private final Mirror<Refusal> refusals;

  /** {@code onNode} is told the name of a node whose report has changed. */
  public FleetWatch(
      KubernetesClient client, String namespace, Runnable onChange, Consumer<String> onNode) {
    nodes = new Mirror<>(client, Census.NODES, Watches.PERIOD, name -> onChange.run());
    agents = new Mirror<>(client, AgentPod.in(namespace), Watches.PERIOD, pod -> onChange.run());
    reports =
        new Mirror<>(
            client,
            Report.ESSENTIALS,
            Watches.PERIOD,
            node -> {
              onChange.run();
              onNode.accept(node);
            });
    this.namespace = namespace;
    // Where a quota or Pod Security refuses a pod, only an Event says so.
    refusals =
        new Mirror<>(
            client,
            new Source<Refusal>(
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
        && Stream.of(nodes, agents, reports, refusals).anyMatch(Mirror::loading);
  }

  /** Throws {@link NotKnownException}. */
  public List<NodeFacts> nodes() {
    return current(nodes);
  }

  /** Throws {@link NotKnownException}. */
  public Census census() {
    return new Census(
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
    return reports.get(node).map(Report::status);
  }

  /** Whether the pod that wrote this node's report is Ready. */
  public boolean believes(String node, NodeStatus report) {
    return agents
        .get(namespace + "/" + report.agentPod())
        .filter(pod -> pod.node().equals(node) && pod.trouble() == null)
        .isPresent();
  }

  private static <T> List<T> current(Mirror<T> mirror) {
    String problem = mirror.problem();
    if (problem != null || !mirror.served()) {
      throw new NotKnownException(requireNonNullElse(problem, "the CRD GpuNodeReport is missing"));
    }
    return mirror.items();
  }

  @Override
  public void close() {
    Stream.of(nodes, agents, reports, refusals).forEach(Mirror::close);
  }
}
