package dev.gpumon.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.testing.Scene;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodsTest {
  /** Seconds are counted from the pod's start. */
  @ParameterizedTest
  @CsvSource({
    "0,    2, 40,   42,   true",
    "0,    5, 1200, 1290, true",
    "45,   2, 40,   45,   true",
    "1700, 9, 1695, 1700, true",
    "3600, 1, 0,    3600, false",
    "3640, 3, 3638, 3640, false",
    "5400, 10, 5398, 5400, false"
  })
  void aCrashCountsAsOneAtStartOnlyIfNoRunWasLong(
      int unreadySince, int restarts, int lastStart, int lastEnd, boolean atStart) {
    Instant start = Instant.parse("2027-01-01T00:00:00Z");
    JsonNode pod =
        Scene.yaml(
            """
            {status: {startTime: '%s', conditions: [{type: Ready, status: 'False', lastTransitionTime: '%s'}],
              containerStatuses: [{name: nvidia-dcgm-exporter, restartCount: %d, lastState: {terminated: {startedAt: '%s', finishedAt: '%s'}}}]}}
            """
                .formatted(
                    start,
                    start.plusSeconds(unreadySince),
                    restarts,
                    start.plusSeconds(lastStart),
                    start.plusSeconds(lastEnd)));

    assertThat(ExporterPod.of(ApiJson.bind(pod, ExporterPod.Json.class)).crashedFromStart())
        .isEqualTo(atStart);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          conditions: [{type: PodScheduled, status: 'False', message: 1 Insufficient memory}] | it is Pending: 1 Insufficient memory
          containerStatuses: [{state: {waiting: {reason: ImagePullBackOff, message: denied}}}] | it is Pending: ImagePullBackOff denied
          containerStatuses: [{state: {waiting: {}}, lastState: {terminated: {message: "Picked up\\ngpumon: bad file\\n"}}}] | it exits: gpumon: bad file
          containerStatuses: [{state: {terminated: {reason: OOMKilled, exitCode: 137}}}] | it exits: OOMKilled, code 137
          containerStatuses: [{state: {terminated: {message: "Picked up JAVA_TOOL_OPTIONS", reason: OOMKilled, exitCode: 137}}}] | it exits: OOMKilled, code 137
          phase: Failed, message: low on disk | it failed: low on disk
          conditions: [{type: Ready, status: 'True'}] |
          """)
  void anAgentPodSaysWhyItIsNotReady(String status, String error) {
    JsonNode pod = Scene.yaml("{status: {" + status + "}}");

    assertThat(AgentPod.of(ApiJson.bind(pod, AgentPod.Json.class)).notReadyCause())
        .isEqualTo(error);
  }
}
