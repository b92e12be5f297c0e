package dev.gpumon.fleet;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.StatusCondition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One pod of the agent's DaemonSet. A node's report is current only while the pod that wrote it is
 * Ready.
 *
 * @param node where it runs or is meant to run
 * @param leaving whether it is being deleted
 * @param notReadyCause why it is not Ready; null if it is
 */
public record AgentPod(String node, String name, boolean leaving, @Nullable String notReadyCause) {
  /** The source of the blind spot with which the operator marks a report as stale. */
  public static final String GONE = "agent";

  /** The fields of the pod that we read. */
  record Json(Metadata.Basic metadata, Spec spec, PodStatus status) {}

  private record Spec(String nodeName, Affinity affinity) {
    /** A DaemonSet's pod names its node in its affinity before it is scheduled. */
    String node() {
      if (!nodeName.isEmpty()) {
        return nodeName;
      }
      return affinity.nodeAffinity().required().nodeSelectorTerms().stream()
          .flatMap(term -> term.matchFields().stream())
          .flatMap(requirement -> requirement.values().stream())
          .findFirst()
          .orElse("");
    }
  }

  private record Affinity(NodeAffinity nodeAffinity) {}

  private record NodeAffinity(
      @JsonProperty("requiredDuringSchedulingIgnoredDuringExecution") NodeSelector required) {}

  private record NodeSelector(List<Term> nodeSelectorTerms) {}

  private record Term(List<Requirement> matchFields) {}

  private record Requirement(List<String> values) {}

  /**
   * Anyone can give a pod our label, so only the pods of our namespace count.
   *
   * @param namespace null if it is not known, and then all namespaces are read
   */
  public static ResourceQuery<AgentPod> in(@Nullable String namespace) {
    return ResourceQuery.of(
            "the agent pods", ApiPaths.core(namespace, "pods"), Json.class, AgentPod::of)
        .labelled(Names.COMPONENT_LABEL + "=" + Names.AGENT_COMPONENT);
  }

  /**
   * Infers the pods from the reports, for a user who may not list pods. A pod counts as Ready
   * unless the operator has marked its report as stale.
   */
  public static List<AgentPod> byReports(List<StoredNodeReport> reports) {
    List<AgentPod> pods = new ArrayList<>();
    for (StoredNodeReport report : reports) {
      NodeStatus status = report.status();
      if (status != null) {
        boolean stale = status.blindSpots().stream().anyMatch(spot -> spot.source().equals(GONE));
        String error = stale ? "the operator has found it gone" : null;
        pods.add(new AgentPod(report.node(), status.agentPod(), /* leaving= */ false, error));
      }
    }
    return pods;
  }

  static AgentPod of(Json pod) {
    boolean deleting = pod.metadata().deletionTimestamp() != null;
    String error = null;
    if (deleting) {
      error = "it is being deleted";
    } else if (!pod.status().hasReadyCondition()) {
      error = Text.printable(whyNotReady(pod.status()), 300);
    }
    return new AgentPod(pod.spec().node(), pod.metadata().name(), deleting, error);
  }

  boolean ready() {
    return notReadyCause == null;
  }

  private static String whyNotReady(PodStatus status) {
    if (status.phase().equals("Failed")) {
      return "it failed: " + (status.message().isEmpty() ? status.reason() : status.message());
    }
    Optional<PodStatus.Container> container = status.containerStatuses().stream().findFirst();
    if (container.map(agent -> agent.state().running()).isPresent()) {
      return "it runs and is not Ready; if that lasts, its log says why";
    }
    Optional<PodStatus.Terminated> exit =
        container
            .map(agent -> agent.state().terminated())
            .or(() -> container.map(agent -> agent.lastState().terminated()));
    if (exit.isPresent()) {
      return "it exits: " + exitCause(exit.get());
    }
    String cause =
        container
            .map(agent -> agent.state().waiting())
            .map(waiting -> (waiting.reason() + " " + waiting.message()).strip())
            .or(() -> status.condition("PodScheduled").map(StatusCondition::message))
            .orElse("");
    return "it is Pending" + (cause.isEmpty() ? "" : ": " + cause);
  }

  /** The kubelet puts the end of the log in the message, and our last line names the cause. */
  private static String exitCause(PodStatus.Terminated exit) {
    return exit.message()
        .strip()
        .lines()
        // The JVM starts by printing a variable of its environment.
        .filter(line -> !line.startsWith("Picked up "))
        .reduce((earlier, later) -> later)
        .orElse(exit.reason() + ", code " + exit.exitCode());
  }
}
