package dev.gpumon.app.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.ReportBuilder;
import dev.gpumon.testing.Scene;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StaleReportMarkerTest extends OnMockServer {
  private static final String STATUS = "/apis/gpumon.dev/v1alpha1/gpunodereports/n/status";

  private final ManualClock clock = new ManualClock();
  private final SnapshotBuilder cluster =
      new SnapshotBuilder().reporting("n", SnapshotBuilder.cleanReport()).agentNotReady("n");
  private StaleReportMarker marker;

  @BeforeEach
  void createMarker() {
    marker = new StaleReportMarker(client, clock, Timings.fromSystemProperties(), () -> {});
  }

  @Test
  void aReportIsMarkedOnlyAfterItsAgentHasHadTimeToRestart() throws InterruptedException {
    answerWith(200);
    assertThat(writesAfter(0)).isZero();
    assertThat(writesAfter(29)).isZero();
    assertThat(writesAfter(1)).isEqualTo(1);

    List<String> patch =
        Scene.yaml(server.getLastRequest().getUtf8Body())
            .valueStream()
            .map(
                each ->
                    (each.path("op").asText()
                            + " "
                            + each.path("path").asText()
                            + " "
                            + each.path("value").asText())
                        .strip())
            .toList();
    assertThat(patch)
        .startsWith("test /status/agentPod agent")
        .contains("add /status/coverage None", "add /status/overallHealth unknown")
        .endsWith("remove /status/illegalProcessCount");
  }

  @Test
  void anAgentThatKeepsWritingItsReportBackIsAnsweredEverMoreSeldom() {
    answerWith(200);
    writesAfter(0);
    assertThat(writesAfter(30)).isEqualTo(1);
    assertThat(writesAfter(30)).isEqualTo(2);
    assertThat(writesAfter(59)).isEqualTo(2);
    assertThat(writesAfter(1)).isEqualTo(3);
  }

  @Test
  void anAgentThatWasReadyInBetweenGetsTheWholeDelayAgain() {
    writesAfter(0);
    cluster.reporting("n", SnapshotBuilder.cleanReport());
    writesAfter(20);
    cluster.agentNotReady("n");
    writesAfter(5);

    assertThat(writesAfter(29)).isZero();
  }

  @Test
  void aReportThatIsMarkedAlreadyIsLeftAlone() {
    NodeStatus marked =
        new ReportBuilder()
            .set("blindSpots", List.of(new NodeStatus.BlindSpot(AgentPod.GONE, "")))
            .build();
    cluster.reporting("n", marked).agentNotReady("n");
    writesAfter(0);

    assertThat(writesAfter(3600)).isZero();
  }

  @Test
  void nothingIsMarkedWhileSuspended() {
    cluster.spec("{suspend: true}");
    writesAfter(0);

    assertThat(writesAfter(3600)).isZero();
  }

  @ParameterizedTest
  @CsvSource({"404, true", "422, true", "403, false"})
  void onlyAReportThatIsGoneOrRewrittenIsNoFailure(int code, boolean succeeds) {
    answerWith(code);
    writesAfter(0);

    assertThat(Result.of(() -> writesAfter(30)).known().isPresent()).isEqualTo(succeeds);
  }

  private void answerWith(int code) {
    server.expect().patch().withPath(STATUS).andReturn(code, "{}").always();
  }

  private int writesAfter(int seconds) {
    clock.advanceSeconds(seconds);
    marker.run(cluster.build());
    return server.getRequestCount();
  }
}
