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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every GPU node, each with its report if that is current. The operator's status and the commands'
 * listings are both made from this, so they agree on what is seen.
 *
 * @param nodes sorted by name
 * @param leftOut how many more GPU nodes there are that the user's selector leaves out
 */
public record Fleet(List<Member> nodes, int leftOut) {

  /**
   * One GPU node.
   *
   * @param selected whether its labels make it run an agent
   * @param report null unless the agent pod that wrote it is Ready
   * @param silence why it has no current report, where that is known
   */
  public record Member(
      String name, boolean selected, @Nullable NodeStatus report, @Nullable String silence) {

    Member because(String noReportReason) {
      return new Member(name, selected, report, noReportReason);
    }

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

  /**
   * Picks the GPU nodes, and gives each its report if that is current.
   *
   * @param readyAgents the Ready agent pods, each as node/pod
   */
  public static Fleet of(
      List<NodeFacts> nodes,
      GpuNodes wanted,
      Set<String> readyAgents,
      Map<String, NodeStatus> reports) {
    List<Member> members = new ArrayList<>();
    int leftOut = 0;
    for (NodeFacts node : nodes) {
      NodeStatus report = reports.get(node.name());
      boolean current =
          report != null && readyAgents.contains(node.name() + "/" + report.agentPod());
      boolean selected = wanted.test(node.labels());
      // It gets no agent, though the user did not leave it out. That is a blind spot.
      boolean unlabelled = wanted.offersGpus(node) && !wanted.chosen();
      if (current || selected || unlabelled) {
        members.add(new Member(node.name(), selected, current ? report : null, null));
      } else if (wanted.offersGpus(node) || GpuNodes.DEFAULT.test(node.labels())) {
        leftOut++;
      }
    }
    members.sort(Comparator.comparing(Member::name));
    return new Fleet(members, leftOut);
  }

  /** By node, the reports whose agent is Ready. */
  public Map<String, NodeStatus> currentReports() {
    Map<String, NodeStatus> current = new HashMap<>();
    for (Member node : nodes) {
      if (node.report() != null) {
        current.put(node.name(), node.report());
      }
    }
    return current;
  }

  public int count(Coverage coverage) {
    return (int) nodes.stream().filter(node -> node.coverage() == coverage).count();
  }

  /** Lists each node that is not fully seen, with the cause. */
  public List<String> blindSpots() {
    return nodes.stream()
        .filter(node -> node.coverage() != Coverage.FULL)
        .map(node -> node.name() + " (" + node.blindness() + ")")
        .toList();
  }

  /** Returns a sentence to append to any statement about all GPU nodes, or an empty text. */
  public String caveat() {
    return leftOut == 0
        ? ""
        : " GPU nodes that are not monitored, because spec.agent.nodeSelector leaves them out: "
            + leftOut
            + ".";
  }

  public int gpus() {
    return reports().mapToInt(NodeStatus::gpuCount).sum();
  }

  /** Returns null when there are GPU nodes and none is seen, because the count is then unknown. */
  public @Nullable Integer illegalProcesses() {
    if (!nodes.isEmpty() && count(Coverage.NONE) == nodes.size()) {
      return null;
    }
    long total =
        reports().mapToLong(report -> requireNonNullElse(report.illegalProcessCount(), 0)).sum();
    return (int) Math.min(Integer.MAX_VALUE, total);
  }

  /** Returns the findings that the reports list, oldest first. */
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
