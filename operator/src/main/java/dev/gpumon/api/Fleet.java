package dev.gpumon.api;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.NodeStatus.Coverage;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every GPU node, with its report if that can be believed.
 *
 * @param nodes sorted by name
 */
public record Fleet(List<Member> nodes) {

  /** A node. Its report is null unless the agent pod that wrote it is Ready. */
  public record Member(String name, @Nullable NodeStatus report) {
    public Coverage coverage() {
      return report == null ? Coverage.NONE : report.coverage();
    }

    /** Why the node is not fully seen. */
    public String blindness() {
      return report == null
          ? "no Ready agent reports"
          : report.blindSpots().stream().map(NodeStatus.BlindSpot::message).collect(joining("; "));
    }
  }

  /** A finding and its node. */
  public record Located(String node, IllegalProcess process) {}

  /** {@code wanted} tells from a node's labels whether it should have an agent. */
  public static Fleet of(
      List<NodeFacts> nodes,
      Predicate<Map<String, String>> wanted,
      Set<String> readyAgents,
      Map<String, NodeStatus> reports) {
    List<Member> members = new ArrayList<>();
    for (NodeFacts node : nodes) {
      NodeStatus report = reports.get(node.name());
      boolean believed =
          report != null && readyAgents.contains(node.name() + "/" + report.agentPod());
      if (believed || wanted.test(node.labels())) {
        members.add(new Member(node.name(), believed ? report : null));
      }
    }
    members.sort(Comparator.comparing(Member::name));
    return new Fleet(members);
  }

  /** Its node and name if the pod is Ready, else empty. */
  public static String agentKey(Pod pod) {
    return Kube.isReady(pod) ? pod.getSpec().getNodeName() + "/" + pod.getMetadata().getName() : "";
  }

  public int count(Coverage coverage) {
    return (int) nodes.stream().filter(node -> node.coverage() == coverage).count();
  }

  /** Each node that is not fully seen, with the cause. */
  public List<String> blindSpots() {
    return nodes.stream()
        .filter(node -> node.coverage() != Coverage.FULL)
        .map(node -> node.name() + " (" + node.blindness() + ")")
        .toList();
  }

  public int gpus() {
    return reports().mapToInt(NodeStatus::gpuCount).sum();
  }

  /** Null when there are GPU nodes and none is seen: zero would be a lie. */
  public @Nullable Integer illegalProcesses() {
    if (!nodes.isEmpty() && count(Coverage.NONE) == nodes.size()) {
      return null;
    }
    return reports().mapToInt(report -> requireNonNullElse(report.illegalProcessCount(), 0)).sum();
  }

  /** The listed findings, oldest first. */
  public List<Located> findings() {
    List<Located> findings = new ArrayList<>();
    for (Member node : nodes) {
      if (node.report() != null) {
        node.report()
            .illegalProcesses()
            .forEach(process -> findings.add(new Located(node.name(), process)));
      }
    }
    findings.sort(Comparator.comparing(finding -> finding.process().firstSeen()));
    return findings;
  }

  private Stream<NodeStatus> reports() {
    return nodes.stream().flatMap(node -> Stream.ofNullable(node.report()));
  }
}
