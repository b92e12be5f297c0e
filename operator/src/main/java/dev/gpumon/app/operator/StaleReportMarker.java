package dev.gpumon.app.operator;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Timings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Follower;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Takes the clean look off a report whose agent is gone, for those who read it with kubectl. For
 * one thread.
 */
final class StaleReportMarker {

  private static final String SOURCE = AgentPod.GONE;
  private static final int BATCH = 50;

  private static final Duration LONGEST_WAIT = Duration.ofMinutes(30);

  /** An agent that runs and is not Ready writes its report back, so each wait is twice the last. */
  private record Doubt(String agentPod, Instant until, Duration pause) {}

  private final KubernetesClient client;
  private final Clock clock;
  private final Duration firstWait;
  private final Runnable onWrite;
  private Map<String, Doubt> doubts = Map.of();

  StaleReportMarker(KubernetesClient client, Clock clock, Timings timings, Runnable onWrite) {
    this.firstWait = timings.staleReportDelay();
    this.client = client;
    this.clock = clock;
    this.onWrite = onWrite;
  }

  List<ConditionUpdate> run(Follower.Input input) {
    Instant now = clock.instant();
    Set<String> believed =
        input.fleet().nodes().stream()
            .filter(node -> node.report() != null)
            .map(Fleet.Member::name)
            .collect(toSet());
    Map<String, NodeStatus> silent = input.census().statuses();
    silent.keySet().removeAll(believed);
    Map<String, Doubt> before = doubts;
    doubts = new HashMap<>();
    silent.forEach(
        (node, report) ->
            doubts.put(
                node,
                Optional.ofNullable(before.get(node))
                    .filter(doubt -> doubt.agentPod().equals(report.agentPod()))
                    .orElseGet(
                        () -> new Doubt(report.agentPod(), now.plus(firstWait), firstWait))));
    silent
        .entrySet()
        .removeIf(
            each ->
                input.resource().suspended()
                    || now.isBefore(requireNonNull(doubts.get(each.getKey())).until())
                    || each.getValue().blindSpots().stream()
                        .anyMatch(spot -> spot.source().equals(SOURCE)));
    silent.entrySet().stream()
        .limit(BATCH)
        .forEach(
            each -> {
              mark(each.getKey(), each.getValue());
              Duration pause = requireNonNull(doubts.get(each.getKey())).pause();
              doubts.put(
                  each.getKey(),
                  new Doubt(
                      each.getValue().agentPod(),
                      now.plus(pause),
                      Collections.min(List.of(LONGEST_WAIT, pause.multipliedBy(2)))));
            });
    return List.of();
  }

  /** Its findings, holders and faults stay, for the next agent to take over. */
  private void mark(String node, NodeStatus report) {
    ArrayNode patch = Documents.JSON.createArrayNode();
    patch
        .addObject()
        .put("op", "test")
        .put("path", "/status/agentPod")
        .put("value", report.agentPod());
    Map.<String, Object>of(
            "coverage",
            NodeStatus.Coverage.NONE,
            "blindSpots",
            List.of(
                new NodeStatus.BlindSpot(SOURCE, "no Ready agent; the rest of this report is old")),
            "illegalProcessCount",
            0,
            "overallHealth",
            NodeStatus.judge(NodeStatus.Coverage.NONE, null, report.faults()).id())
        .forEach(
            (field, value) ->
                patch
                    .addObject()
                    .put("op", "add")
                    .put("path", "/status/" + field)
                    .set("value", Documents.JSON.valueToTree(value)));
    patch.addObject().put("op", "remove").put("path", "/status/illegalProcessCount");
    try {
      var key = new StoredNodeReport.Key();
      key.setMetadata(new ObjectMetaBuilder().withName(node).build());
      client
          .resource(key)
          .subresource("status")
          .patch(PatchContext.of(PatchType.JSON), patch.toString());
      onWrite.run();
    } catch (KubernetesClientException e) {
      // The report has gone, or a new agent has written it.
      if (e.getCode() != 404 && e.getCode() != 422) {
        throw e;
      }
    }
  }
}
