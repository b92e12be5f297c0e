package dev.gpumon.app.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Timings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Marks a node's report as stale when its agent is not Ready. The operator and the commands work
 * that out for themselves, but someone who reads the report with kubectl would see a clean node.
 */
final class StaleReportMarker implements Part {
  private static final int MAX_WRITES_PER_PASS = 50;
  private static final Duration MAX_DELAY = Duration.ofMinutes(30);

  /**
   * When a stale report may be marked. An agent that runs but is not Ready writes its report back,
   * so each delay is twice the last.
   */
  private record Backoff(String agentPod, Instant until, Duration nextDelay) {
    Backoff afterWrite(Instant now) {
      Duration doubled = Collections.min(List.of(MAX_DELAY, nextDelay.multipliedBy(2)));
      return new Backoff(agentPod, now.plus(nextDelay), doubled);
    }
  }

  private final KubernetesClient client;
  private final InstantSource clock;
  private final Runnable onWrite;

  /** An agent's restart takes less than this. */
  private final Duration firstDelay;

  private final Map<String, Backoff> backoffs = new HashMap<>();

  StaleReportMarker(
      KubernetesClient client, InstantSource clock, Timings timings, Runnable onWrite) {
    this.client = client;
    this.clock = clock;
    this.firstDelay = timings.staleReportDelay();
    this.onWrite = onWrite;
  }

  @Override
  public String name() {
    return "silence";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    Instant now = clock.instant();
    Map<String, NodeStatus> stale = new HashMap<>(snapshot.reports().get());
    stale.keySet().removeAll(snapshot.currentReports().keySet());
    backoffs.keySet().retainAll(stale.keySet());
    stale.forEach((node, report) -> startBackoffIfNew(node, report, now));
    if (!snapshot.resource().suspended()) {
      stale.entrySet().stream()
          .filter(
              entry ->
                  !isMarked(entry.getValue()) && !now.isBefore(backoff(entry.getKey()).until()))
          .limit(MAX_WRITES_PER_PASS)
          .forEach(
              entry -> {
                mark(entry.getKey(), entry.getValue());
                backoffs.put(entry.getKey(), backoff(entry.getKey()).afterWrite(now));
              });
    }
    return PartReport.EMPTY;
  }

  private void startBackoffIfNew(String node, NodeStatus report, Instant now) {
    Backoff backoff = backoffs.get(node);
    if (backoff == null || !backoff.agentPod().equals(report.agentPod())) {
      backoffs.put(node, new Backoff(report.agentPod(), now.plus(firstDelay), firstDelay));
    }
  }

  private Backoff backoff(String node) {
    return requireNonNull(backoffs.get(node));
  }

  private static boolean isMarked(NodeStatus report) {
    return report.blindSpots().stream().anyMatch(spot -> spot.source().equals(AgentPod.GONE));
  }

  private void mark(String node, NodeStatus report) {
    var key = new StoredNodeReport.Key();
    key.setMetadata(new ObjectMetaBuilder().withName(node).build());
    try {
      client
          .resource(key)
          .subresource("status")
          .patch(PatchContext.of(PatchType.JSON), patch(report));
      onWrite.run();
    } catch (KubernetesClientException e) {
      // 404: the report has gone. 422: a new agent has written it.
      if (e.getCode() != 404 && e.getCode() != 422) {
        throw e;
      }
    }
  }

  /** The findings, holders and faults stay, so that the next agent can take them over. */
  private static String patch(NodeStatus report) {
    var blindSpot =
        new NodeStatus.BlindSpot(AgentPod.GONE, "no Ready agent; the rest of this report is old");
    String health = NodeStatus.judge(NodeStatus.Coverage.NONE, null, report.faults()).id();
    return Documents.JSON
        .valueToTree(
            List.of(
                operation("test", "agentPod", report.agentPod()),
                operation("add", "coverage", NodeStatus.Coverage.NONE),
                operation("add", "blindSpots", List.of(blindSpot)),
                operation("add", "overallHealth", health),
                // Removing a field that is absent would fail the patch, so it is added first.
                operation("add", "illegalProcessCount", 0),
                Map.of("op", "remove", "path", "/status/illegalProcessCount")))
        .toString();
  }

  private static Map<String, Object> operation(String op, String field, Object value) {
    return Map.of("op", op, "path", "/status/" + field, "value", value);
  }
}
