package dev.gpumon.node.pods;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a pod ended, from the states that a kubelet and a controller give it. */
class PodLifeTest {
  private static final String RUNNING = "{state: {running: {}}}";
  private static final String KILLED = "{state: {terminated: {exitCode: 137, reason: Error}}}";

  @Test
  void aDeletedPodWasStoppedThoughTheKubeletThenCallsItFailed() {
    PodLife life =
        life(false, "Running", RUNNING)
            .then(life(true, "Running", RUNNING))
            .then(life(true, "Failed", KILLED));

    assertThat(life.exit().outcome()).isEqualTo("Stopped");
    assertThat(life.over()).isTrue();
  }

  @Test
  void aPodThatIsDeletedBetweenTwoCrashesHasFailed() {
    String crashing =
        "{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3}}}";

    assertThat(life(false, "Running", crashing).exit()).isNull();
    assertThat(life(true, "Running", crashing).exit())
        .extracting("outcome", "exitCode")
        .containsExactly("Failed", 3);
  }

  @Test
  void aRestartAfterAKillForMemoryIsRememberedAndEndsNothing() {
    String restarted =
        "{state: {running: {startedAt: '2027-01-01T10:05:00Z'}}, lastState: {terminated: {exitCode:"
            + " 137, reason: OOMKilled, startedAt: '2027-01-01T10:00:00Z', finishedAt:"
            + " '2027-01-01T10:04:00Z'}}}";
    PodLife life = life(false, "Running", restarted).then(life(false, "Running", RUNNING));

    assertThat(life.outOfMemory()).isEqualTo("2027-01-01T10:04:00Z");
    assertThat(life.started()).isEqualTo("2027-01-01T10:00:00Z");
    assertThat(life.exit()).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {restartPolicy: Always}                                                                              | true
          {restartPolicy: Never, containers: [{readinessProbe: {}, resources: {limits: {nvidia.com/gpu: 1}}}]} | true
          {restartPolicy: Never, containers: [{readinessProbe: {}}, {resources: {limits: {nvidia.com/gpu: 1}}}]} | false
          """)
  void aServerRunsForEverOrHasAProbeOnItsGpuContainer(String spec, boolean server) {
    assertThat(
            PodLife.of(ApiJson.bind(Scene.yaml("{spec: " + spec + "}"), PodJson.class), Reports.NOW)
                .server())
        .isEqualTo(server);
  }

  private static PodLife life(boolean deleted, String phase, String container) {
    String pod =
        "{metadata: {name: a, uid: u%s}, status: {phase: %s, containerStatuses: [%s]}}"
            .formatted(
                deleted ? ", deletionTimestamp: '2027-01-01T12:00:30Z'" : "", phase, container);
    return PodLife.of(ApiJson.bind(Scene.yaml(pod), PodJson.class), Reports.NOW);
  }
}
