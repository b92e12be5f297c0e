package dev.gpumon.fleet;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.settings.GpuNodes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every GPU node, with its report if that can be believed.
 *
 * @param nodes sorted by name
 * @param leftOut how many more GPU nodes the user's selector passes over
 */
public record Fleet(List<Member> nodes, int leftOut) {

  /**
   * A node. Its report is null unless the agent pod that wrote it is Ready.
   *
   * @param selected whether its labels bring it an agent
   * @param silence why it has no report, where that is known
   */
  public record Member(
      String name, boolean selected, @Nullable NodeStatus report, @Nullable String silence) {

    public Coverage coverage() {
      return report == null ? Coverage.NONE : report.coverage();
    }

    /** Why the node is not fully seen. */
    public String blindness() {
      if (report == null) {
        return selected
            ? requireNonNullElse(silence, "no Ready agent reports")
            : "it offers GPUs, but has none of the usual GPU labels; set spec.agent.nodeSelector";
      }
      return report.blindSpots().stream().map(NodeStatus.BlindSpot::message).collect(joining("; "));
    }
  }

  /** A finding and its node. */
  public record Located(String node, IllegalProcess process) {}

  public static Fleet of(
      List<NodeFacts> nodes,
      GpuNodes wanted,
      Set<String> readyAgents,
      Map<String, NodeStatus> reports) {
    List<Member> members = new ArrayList<>();
    int leftOut = 0;
    var usual = GpuNodes.DEFAULT;
    for (NodeFacts node : nodes) {
      NodeStatus report = reports.get(node.name());
      boolean believed =
          report != null && readyAgents.contains(node.name() + "/" + report.agentPod());
      boolean selected = wanted.test(node.labels());
      if (believed || selected || (wanted.offersGpus(node) && !wanted.chosen())) {
        members.add(new Member(node.name(), selected, believed ? report : null, null));
      } else if (wanted.offersGpus(node) || usual.test(node.labels())) {
        leftOut++;
      }
    }
    members.sort(Comparator.comparing(Member::name));
    return new Fleet(members, leftOut);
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

  /** Empty, or a sentence to follow any that speaks of every GPU node. */
  public String caveat() {
    return leftOut == 0
        ? ""
        : " GPU nodes that spec.agent.nodeSelector leaves out, and nobody watches: "
            + leftOut
            + ".";
  }

  public int gpus() {
    return reports().mapToInt(NodeStatus::gpuCount).sum();
  }

  /** Null when there are GPU nodes and none is seen: zero would be a lie. */
  public @Nullable Integer illegalProcesses() {
    if (!nodes.isEmpty() && count(Coverage.NONE) == nodes.size()) {
      return null;
    }
    return (int)
        Math.min(
            Integer.MAX_VALUE,
            reports()
                .mapToLong(report -> requireNonNullElse(report.illegalProcessCount(), 0))
                .sum());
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
