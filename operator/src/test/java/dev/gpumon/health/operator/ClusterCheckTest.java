package dev.gpumon.health.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.PodList;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.Scene;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterCheckTest extends OnMockServer {
  private static final String PODS =
      "/api/v1/pods?fieldSelector=status.phase%21%3DSucceeded&limit=500";
  private static final Instant LATER = Instant.parse("2027-01-01T00:06:00Z");

  @Test
  void onlyPodsThatShouldRunAndDoNotAreNamedOnEveryPage() {
    String path = PODS;
    server
        .expect()
        .withPath(path)
        .andReturn(
            200,
            page(
                "next",
                pod(
                    "fine",
                    "",
                    "Running, containerStatuses: [{state: {running: {}}}, {state: {terminated:"
                        + " {exitCode: 0}}}]"),
                pod(
                    "crashing",
                    "",
                    "Running, containerStatuses: [{state: {running: {}}}, {state: {waiting: {}}}]"),
                pod("job", "ownerReferences: [{kind: Job}]", "Failed")))
        .always();
    server
        .expect()
        .withPath(path + "&continue=next")
        .andReturn(
            200,
            page(
                "", pod("stuck", "", "Pending"), pod("leaving", "deletionTimestamp: x", "Pending")))
        .always();
    assertThat(checkPods(LATER).result().reason()).isEqualTo("not running: ml/crashing, ml/stuck");
    assertThat(checkPods(Instant.parse("2027-01-01T00:04:00Z")).result().result())
        .isEqualTo(CheckResult.Result.PASS);
  }

  @ParameterizedTest
  @CsvSource({"200, PASS", "500, FAIL", "403, UNKNOWN"})
  void theControlPlaneIsJudgedByLivez(int code, CheckResult.Result expected) {
    server.expect().withPath("/livez").andReturn(code, "text").always();
    assertThat(new ControlPlaneCheck(client).run(Set.of(), LATER).result().result())
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]              |                                    | PASS
          containers: [{resources: {limits: {volcano.sh/vgpu-number: 1}}}]      |                                    | PASS
          resourceClaims: [{name: gpu}]                                         |                                    | PASS
          schedulingGates: [{name: kueue}]                                      |                                    | PASS
          schedulerName: kai-scheduler                                          |                                    | PASS
          nodeName: n, containers: [{resources: {limits: {nvidia.com/gpu: 8}}}] | startTime: '2027-01-01T00:05:00Z'  | PASS
          nodeName: n, containers: [{resources: {limits: {nvidia.com/gpu: 8}}}] |                                    | FAIL
          schedulerName: default-scheduler, containers: [{resources: {limits: {cpu: 900}}}] |                        | FAIL
          """)
  void aPodInAQueueIsNotDown(String spec, String status, CheckResult.Result expected) {
    String pod =
        pod("a", "", "Pending, " + Objects.toString(status, ""))
            .replaceFirst("\\{", "{spec: {" + spec + "}, ");
    server.expect().withPath(PODS).andReturn(200, page("", pod)).always();

    assertThat(checkPods(LATER).result().result()).isEqualTo(expected);
  }

  @Test
  void aListThatFailedIsSoonMadeAgain() {
    server.expect().withPath(PODS).andReturn(504, "timeout").always();

    ClusterCheck.Run run = checkPods(LATER);

    assertThat(run.result().result()).isEqualTo(CheckResult.Result.UNKNOWN);
    assertThat(run.pause()).isZero();
  }

  @Test
  void aWorkerRunsItsCheckOnlyWhileItIsEnabledAndAtMostOnceInTheInterval() {
    server.expect().withPath("/livez").andReturn(200, "ok").always();
    var clock = new ManualClock();
    var worker =
        ClusterCheckWorker.controlPlane(client, clock, Timings.fromSystemProperties(), () -> {});
    var part = new ClusterChecksPart(List.of(worker));
    var cluster = new SnapshotBuilder().gpuNode("n", NodeMarks.NONE);
    worker.run(cluster.build());
    assertThat(server.getRequestCount()).isZero();
    assertThat(part.run(cluster.build()).conditions().get(0).isStarting()).isTrue();

    worker.run(cluster.build());
    clock.advanceSeconds(15);
    worker.run(cluster.build());
    assertThat(server.getRequestCount()).isEqualTo(1);
    assertThat(part.run(cluster.build()).conditions().get(0).message())
        .isEqualTo("Passed: ControlPlane; NodesReady; WorkerNodesReady.");

    part.run(cluster.spec("{health: {disabledChecks: [ControlPlane]}}").build());
    clock.advanceSeconds(60);
    worker.run(cluster.build());
    assertThat(server.getRequestCount()).isEqualTo(1);
  }

  @Test
  void aPassExpiresWhenTheNextRunNeverEnds() {
    server.expect().withPath("/livez").andReturn(200, "ok").always();
    var clock = new ManualClock();
    var worker =
        ClusterCheckWorker.controlPlane(client, clock, Timings.fromSystemProperties(), () -> {});
    var part = new ClusterChecksPart(List.of(worker));
    Snapshot cluster = new SnapshotBuilder().gpuNode("n", NodeMarks.NONE).build();
    part.run(cluster);
    worker.run(cluster);

    clock.advanceSeconds(600);
    assertThat(worker.lastResult().result()).isEqualTo(CheckResult.Result.PASS);
    clock.advanceSeconds(60);
    assertThat(worker.lastResult().result()).isEqualTo(CheckResult.Result.UNKNOWN);
    assertThat(part.run(cluster).conditions().get(0).message())
        .contains("ControlPlane: its last run is 10m overdue");
  }

  @Test
  void aControlPlaneNodeThatIsDownFailsOnlyNodesReadyEvenWhileTheReportsAreNotKnown() {
    Snapshot snapshot =
        new SnapshotBuilder()
            .gpuNode("n", NodeMarks.NONE)
            .node(
                "down",
                Map.of("node-role.kubernetes.io/control-plane", ""),
                /* ready= */ false,
                NodeMarks.NONE)
            .buildWithFailedReports("no watch");

    assertThat(new ClusterChecksPart(List.of()).run(snapshot).conditions().get(0).message())
        .isEqualTo("NodesReady: not Ready: down.");
  }

  private ClusterCheck.Run checkPods(Instant now) {
    return new PodsRunningCheck(new PodList(client)).run(Set.of(), now);
  }

  private static String page(String next, String... pods) {
    return Scene.yaml("{metadata: {continue: '" + next + "'}, items: " + List.of(pods) + "}")
        .toString();
  }

  private static String pod(String name, String metadata, String phase) {
    return "{metadata: {namespace: ml, name: %s, creationTimestamp: '2027-01-01T00:00:00Z', %s}, status: {phase: %s}}"
        .formatted(name, metadata, phase);
  }
}
