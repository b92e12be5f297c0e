package dev.gpumon.fleet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One pod of the agent's DaemonSet.
 *
 * @param node where it runs or is meant to
 * @param trouble why it is not Ready; null if it is
 */
public record AgentPod(String node, String name, boolean leaving, @Nullable String trouble) {
  /** The source of the blind spot with which the operator marks a report whose agent is gone. */
  public static final String GONE = "agent";

  private static final Fields FIELDS =
      Fields.of(
          "metadata/deletionTimestamp",
          "spec/nodeName",
          "spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/matchFields",
          "status/phase,reason,message",
          "status/conditions/type,status,message",
          "status/containerStatuses/state,lastState");

  /**
   * Anyone can give a pod our label, so only those of our namespace count. Null stands for a
   * namespace that is not known.
   */
  public static ResourceQuery<AgentPod> in(@Nullable String namespace) {
    return new ResourceQuery<>("the agent pods", Kube.path(namespace, "pods"), FIELDS, AgentPod::of)
        .labelled(Names.COMPONENT_LABEL + "=" + Names.AGENT_COMPONENT);
  }

  /** By the operator's marks, for someone who may not list the pods. */
  public static List<AgentPod> byReports(List<StoredNodeReport> reports) {
    return reports.stream()
        .flatMap(
            report ->
                Stream.ofNullable(report.status())
                    .map(
                        status ->
                            new AgentPod(
                                report.node(),
                                status.agentPod(),
                                false,
                                status.blindSpots().stream()
                                        .anyMatch(spot -> spot.source().equals(GONE))
                                    ? "the operator has found it gone"
                                    : null)))
        .toList();
  }

  static AgentPod of(JsonNode pod) {
    boolean leaving = pod.at("/metadata/deletionTimestamp").isTextual();
    return new AgentPod(
        pod.at("/spec/nodeName")
            .asText(pod.at("/spec/affinity").findPath("values").path(0).asText()),
        pod.at("/metadata/name").asText(),
        leaving,
        leaving
            ? "it is being deleted"
            : Kube.isReady(pod) ? null : Text.printable(trouble(pod), 300));
  }

  private static String trouble(JsonNode pod) {
    JsonNode scheduled = Kube.condition(pod, "PodScheduled");
    JsonNode container = pod.at("/status/containerStatuses/0");
    JsonNode waiting = container.at("/state/waiting");
    JsonNode end =
        container.at("/state").has("terminated")
            ? container.at("/state/terminated")
            : container.at("/lastState/terminated");
    if (pod.at("/status/phase").asText().equals("Failed")) {
      return "it failed: " + pod.at("/status/message").asText(pod.at("/status/reason").asText());
    }
    if (container.at("/state/running").isObject()) {
      return "it runs and is not Ready; if that lasts, its log says why";
    }
    if (end.isObject()) {
      // The kubelet puts the end of the log there, and our last line names the cause.
      return "it exits: "
          + end.path("message")
              .asText()
              .strip()
              .lines()
              // The JVM starts by printing a variable of its environment.
              .filter(line -> !line.startsWith("Picked up "))
              .reduce((earlier, later) -> later)
              .orElse(end.path("reason").asText() + ", code " + end.path("exitCode").asInt());
    }
    String cause =
        waiting.isObject()
            ? (waiting.path("reason").asText() + " " + waiting.path("message").asText()).strip()
            : scheduled.path("message").asText();
    return "it is Pending" + (cause.isEmpty() ? "" : ": " + cause);
  }
}
