package dev.gpumon.health.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.Scene;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterProbeTest extends OnMockServer {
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
    var probe = new ClusterProbe(client, Clock.systemUTC(), Duration.ofSeconds(15), () -> {});
    assertThat(probe.pods(LATER).result().reason()).isEqualTo("not running: ml/crashing, ml/stuck");
    assertThat(probe.pods(Instant.parse("2027-01-01T00:04:00Z")).result().result())
        .isEqualTo(CheckResult.Result.PASS);
  }

  @ParameterizedTest
  @CsvSource({"200, PASS", "500, FAIL", "403, UNKNOWN"})
  void theControlPlaneIsJudgedByLivez(int code, CheckResult.Result expected) {
    server.expect().withPath("/livez").andReturn(code, "text").always();
    assertThat(
            new ClusterProbe(client, Clock.systemUTC(), Duration.ofSeconds(15), () -> {})
                .controlPlane()
                .result())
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

    assertThat(
            new ClusterProbe(client, Clock.systemUTC(), Duration.ofSeconds(15), () -> {})
                .pods(LATER)
                .result()
                .result())
        .isEqualTo(expected);
  }

  @Test
  void aListThatFailedIsSoonMadeAgain() {
    server.expect().withPath(PODS).andReturn(504, "timeout").always();

    ClusterProbe.Probed probed =
        new ClusterProbe(client, Clock.systemUTC(), Duration.ofSeconds(15), () -> {}).pods(LATER);

    assertThat(probed.result().result()).isEqualTo(CheckResult.Result.UNKNOWN);
    assertThat(probed.pause()).isEqualTo(Duration.ofSeconds(15));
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
