package dev.gpumon.controller.observe;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.CheckResult;
import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.Scene;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterProbeTest extends OnMockServer {
  @Test
  void onlyPodsThatShouldRunAndDoNotAreNamedOnEveryPage() {
    String path = "/api/v1/pods?limit=200&fieldSelector=status.phase!%3DSucceeded&continue=";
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
        .withPath(path + "next")
        .andReturn(
            200,
            page(
                "", pod("stuck", "", "Pending"), pod("leaving", "deletionTimestamp: x", "Pending")))
        .always();
    var probe = new ClusterProbe(client, () -> {});
    assertThat(probe.pods(Instant.parse("2027-01-01T00:06:00Z")).reason())
        .isEqualTo("not running: ml/crashing, ml/stuck");
    assertThat(probe.pods(Instant.parse("2027-01-01T00:04:00Z")).result())
        .isEqualTo(CheckResult.Result.PASS);
  }

  @ParameterizedTest
  @CsvSource({"200, PASS", "500, FAIL", "403, UNKNOWN"})
  void theControlPlaneIsJudgedByLivez(int code, CheckResult.Result expected) {
    server.expect().withPath("/livez").andReturn(code, "text").always();
    assertThat(new ClusterProbe(client, () -> {}).controlPlane().result()).isEqualTo(expected);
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
