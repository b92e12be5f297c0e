package dev.gpumon.jobs.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.RecordedEvents;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.SnapshotBuilder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Made-up nodes and the operator's parts for jobs, on a clock that the test moves. It starts at
 * noon.
 */
public class JobScene {
  static final int POLL_SECONDS = 10;

  final ManualClock clock = new ManualClock();
  final MemoryJobStore store = new MemoryJobStore();
  final RecordedEvents events = new RecordedEvents();
  final Map<String, String> podAnnotations = new HashMap<>();
  final SnapshotBuilder cluster =
      new SnapshotBuilder()
          .spec(
              "{usage: {prices: [{model: H100, perHour: '3.00'}, {model: L4, perHour: '0.80'}]}}");
  final List<JobNode> nodes = new ArrayList<>();
  final JobNode node = addNode();
  PartReport lastReport;

  private JobsPart jobs;
  private OwnerEventsWorker owners;

  JobScene() {
    startOperator();
  }

  /** A job of three nodes that is slowed by heat, pauses twice, and fails after an XID. */
  public static StoredJobReport troubledJob(String workload) {
    var scene = new JobScene();
    List<JobNode.Pod> pods = scene.startOnNodes(3, "JobSet/" + workload + "@1", 8);
    for (int round = 0; round < 2; round++) {
      pods.forEach(pod -> pod.all(load -> load.utilization = 0));
      scene.run(4);
      pods.forEach(pod -> pod.all(load -> load.utilization = 0.95));
      pods.get(1).gpus.get(3).hot = round == 1;
      pods.get(1).gpus.get(3).megahertz = round == 1 ? 1406 : 1980;
      scene.run(22);
      pods.forEach(pod -> pod.all(load -> load.utilization = 0));
      scene.run(11);
    }
    pods.forEach(pod -> pod.all(load -> load.utilization = 0.95));
    pods.get(1).gpus.get(3).hot = false;
    pods.get(1).gpus.get(3).megahertz = 1980;
    scene.run(30);
    pods.get(2).loseGpu(1);
    scene.runSeconds(20);
    pods.forEach(pod -> pod.end(JobPhase.Failed));
    scene.run(2);
    return scene.store.read(scene.store.reports.keySet().iterator().next()).orElseThrow();
  }

  final JobNode addNode() {
    var added = new JobNode("gpu-" + nodes.size(), clock, store);
    nodes.add(added);
    added.poll();
    return added;
  }

  /** Starts a pod on each of this many nodes. */
  List<JobNode.Pod> startOnNodes(int count, String owner, int gpus) {
    while (nodes.size() < count) {
      addNode();
    }
    return IntStream.range(0, count)
        .mapToObj(each -> nodes.get(each).start("train-" + each, owner, gpus))
        .toList();
  }

  final void startOperator() {
    Timings timings = Timings.fromSystemProperties();
    jobs = new JobsPart(store, ReportBudget.MAX_BYTES, clock, timings);
    owners =
        new OwnerEventsWorker(
            (namespace, name) ->
                Optional.of(
                    ApiJson.convert(
                        Map.of("uid", "found", "annotations", podAnnotations), Metadata.class)),
            jobs::stalledPods,
            events,
            clock,
            timings);
  }

  void stopOperator() {
    jobs = null;
  }

  void run(int minutes) {
    runSeconds(60 * minutes);
  }

  /** In a long run the operator works only every few minutes, and always in the last two. */
  void runSeconds(int seconds) {
    for (int left = seconds; left > 0; left -= POLL_SECONDS) {
      clock.advanceSeconds(POLL_SECONDS);
      nodes.forEach(JobNode::poll);
      if (jobs != null && (left <= 120 || left % 300 == 0)) {
        runOperator();
      }
    }
  }

  void runOperator() {
    for (JobNode each : nodes) {
      cluster.reporting(each.name, each.report());
      if (!each.reports()) {
        cluster.agentNotReady(each.name);
      }
    }
    Snapshot snapshot = cluster.build();
    lastReport = jobs.run(snapshot);
    owners.run(snapshot);
  }

  /** The only report. */
  JobStatus report() {
    assertThat(store.reports).hasSize(1);
    return store.reports.values().iterator().next();
  }

  /**
   * Ends the pods, waits the two minutes in which a report must be final, and returns its notes.
   */
  List<String> notesAfter(JobPhase outcome, List<JobNode.Pod> pods) {
    pods.forEach(pod -> pod.end(outcome));
    run(2);
    assertThat(report().summary().phase()).isEqualTo(outcome.name());
    return notes();
  }

  List<String> notes() {
    return report().notes().stream().map(note -> note.kind() + ": " + note.evidence()).toList();
  }

  /** What the ledger's rows in the accounts bill to pods. */
  double ledgerHours() {
    return (double)
            store.accounts.values().stream()
                .flatMap(account -> account.days().stream())
                .flatMap(part -> part.usage().stream())
                .mapToLong(UsageRow::allocated)
                .sum()
        / 3600;
  }
}
