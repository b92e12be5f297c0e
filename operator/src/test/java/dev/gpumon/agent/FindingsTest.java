package dev.gpumon.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.agent.gpu.Gpu;
import dev.gpumon.agent.gpu.GpuProcess;
import dev.gpumon.agent.gpu.Utilization;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.agent.view.Sighting;
import dev.gpumon.api.IllegalProcess;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class FindingsTest {
  private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");
  private static final Duration GRACE = Duration.ofSeconds(10);
  private static final Gpu GPU = new Gpu(0, "GPU-a", 0, "", "nvidia", "T4", "1", 1, List.of());

  private final Findings findings = new Findings();

  @Test
  void anIllegalVerdictIsHeldBackUntilItHasLasted() {
    assertThat(reasons(0, illegal(1, 7))).containsExactly(Reason.GRACE_PERIOD);
    assertThat(findings.nextDecision(GRACE)).contains(START.plus(GRACE));
    assertThat(reasons(9, illegal(1, 7))).containsExactly(Reason.GRACE_PERIOD);
    assertThat(findings.current()).isEmpty();

    assertThat(reasons(10, illegal(1, 7))).containsExactly(Reason.HOST_PROCESS);
    assertThat(findings.current())
        .extracting(IllegalProcess::firstSeen)
        .containsExactly(START.toString());
  }

  @Test
  void aReusedPidOrABreakInTheVerdictStartsAgain() {
    reasons(0, illegal(1, 7), illegal(2, 7));
    reasons(5, illegal(1, 8), unknown(2));

    assertThat(reasons(10, illegal(1, 8), illegal(2, 7))).containsOnly(Reason.GRACE_PERIOD);
    assertThat(findings.ended()).isEmpty();
  }

  @Test
  void historyKeepsTheLatestFindingsNewestFirst() {
    for (int pid = 1; pid <= 30; pid++) {
      findings.advance(view(pid, illegal(pid, 7)), Duration.ZERO);
    }

    assertThat(findings.ended())
        .hasSize(NodeStatus.MAX_PROCESSES)
        .first()
        .extracting(IllegalProcess::pid, IllegalProcess::lastSeen)
        .containsExactly(29, START.plusSeconds(29).toString());
  }

  @Test
  void aRestartedAgentNeitherClearsNorRedatesAFinding() {
    var before = new Findings();
    before.advance(view(0, illegal(1, 7), illegal(2, 7)), Duration.ZERO);
    findings.restore(
        new NodeStatus(
            "old",
            NodeStatus.Coverage.FULL,
            List.of(),
            1,
            null,
            List.of(),
            2,
            List.copyOf(before.current()),
            List.of(),
            null,
            null));

    assertThat(reasons(60, illegal(1, 7))).containsExactly(Reason.HOST_PROCESS);
    assertThat(findings.current())
        .extracting(IllegalProcess::firstSeen)
        .containsExactly(START.toString());
    assertThat(findings.ended()).extracting(IllegalProcess::pid).containsExactly(2);
  }

  @Test
  void aProcessThatStaysUnjudgedIsABlindSpot() {
    assertThat(findings.advance(view(0, unknown(1)), GRACE).coverage())
        .isEqualTo(NodeStatus.Coverage.FULL);
    assertThat(findings.advance(view(5, unknown(1)), GRACE).coverage())
        .isEqualTo(NodeStatus.Coverage.PARTIAL);
  }

  private List<Reason> reasons(int second, Sighting... sightings) {
    return findings.advance(view(second, sightings), GRACE).processes().stream()
        .map(each -> each.judgement().reason())
        .toList();
  }

  private static NodeView view(int second, Sighting... sightings) {
    return new NodeView(
        START.plusSeconds(second), List.of(), List.of(sightings), null, List.of(), false);
  }

  private static Sighting unknown(int pid) {
    return illegal(pid, 7).judged(new Judgement(Verdict.UNKNOWN, Reason.PODS_UNAVAILABLE, ""));
  }

  private static Sighting illegal(int pid, long start) {
    return new Sighting(
        GPU,
        new GpuProcess(pid, Device.whole("GPU-a"), "C", null, Utilization.UNKNOWN, null),
        start,
        "x",
        new Owner.Host("root", null, null),
        null,
        new Judgement(Verdict.ILLEGAL, Reason.HOST_PROCESS, ""),
        null);
  }
}
