package dev.gpumon.illegal.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.testing.ReportBuilder;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FindingsTest {
  private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");
  private static final Duration GRACE = Duration.ofSeconds(10);
  private static final Gpu GPU =
      new Gpu(0, "GPU-a", 0, "", "nvidia", "T4", "1", 1, List.of(), Board.UNKNOWN);

  private final Findings findings = new Findings(pid -> true);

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
  void aBreakLongerThanTheGracePeriodStartsAgain() {
    reasons(0, illegal(1, 7));
    reasons(5);
    reasons(15);
    assertThat(reasons(20, illegal(1, 8))).containsExactly(Reason.GRACE_PERIOD);
    assertThat(findings.ended()).isEmpty();
  }

  /**
   * The owner holds the GPU for {@code life} seconds of every {@code period}, and the agent polls
   * every 5.
   */
  @ParameterizedTest
  @CsvSource({"8, 8", "3, 3", "8, 10", "6, 7"})
  void aSeriesOfShortProcessesIsOneFinding(int life, int period) {
    Set<String> ids = new HashSet<>();
    for (int second = 0; second < 300; second += 5) {
      reasons(
          second,
          second % period < life
              ? new JudgedProcess[] {illegal(second / period + 1, 7)}
              : new JudgedProcess[0]);
      findings.current().forEach(finding -> ids.add(finding.id()));
      assertThat(findings.current()).as("at %d s", second).hasSize(second < 10 ? 0 : 1);
    }
    assertThat(ids).hasSize(1);
    assertThat(findings.current().get(0).firstSeen()).isEqualTo(START.toString());
    Stream.of(300, 305, 310, 315).forEach(this::reasons);
    assertThat(findings.current()).isEmpty();
    assertThat(findings.ended()).extracting(IllegalProcess::id).isEqualTo(List.copyOf(ids));
  }

  @Test
  void shortProcessesOfDifferentOwnersMakeNoFinding() {
    for (int second = 0; second < 60; second += 5) {
      reasons(second, illegalOf(second / 10 + 1, 7, "user-" + second / 10));
      assertThat(findings.current()).isEmpty();
    }
    assertThat(findings.ended()).isEmpty();
  }

  @Test
  void aShortProcessBesideItsOwnersFindingMakesNoSecondOne() {
    reasons(0, illegal(1, 7));
    assertThat(reasons(10, illegal(1, 7), illegal(2, 7)))
        .containsExactly(Reason.HOST_PROCESS, Reason.GRACE_PERIOD);
    reasons(15, illegal(1, 7));
    assertThat(findings.current()).extracting(IllegalProcess::pid).containsExactly(1);
    assertThat(findings.ended()).isEmpty();
  }

  @Test
  void whatCannotBeSeenHasNotEnded() {
    reasons(0, illegal(1, 7));
    reasons(10, illegal(1, 7));
    List<IllegalProcess> found = findings.current();
    findings.advance(blind(15), GRACE);
    findings.advance(blind(600), GRACE);
    reasons(605, unknown(1));
    assertThat(findings.current()).hasSize(1).isEqualTo(found);
    assertThat(reasons(610, illegal(1, 7))).containsExactly(Reason.HOST_PROCESS);
    assertThat(findings.current()).isEqualTo(found);
    assertThat(findings.ended()).isEmpty();
  }

  @Test
  void aProcessThatHasLeftTheNodeHasEndedThoughTheDriverIsSilent() {
    var withoutTheProcess = new Findings(pid -> false);
    withoutTheProcess.advance(view(0, illegal(1, 7)), Duration.ZERO);
    withoutTheProcess.advance(blind(5), Duration.ZERO);
    assertThat(withoutTheProcess.current()).isEmpty();
    assertThat(withoutTheProcess.ended()).hasSize(1);
  }

  private static NodeView blind(int second) {
    return new NodeView(
        START.plusSeconds(second), List.of(), List.of(), null, List.of(), List.of(), true);
  }

  @Test
  void historyKeepsTheLatestFindingsNewestFirst() {
    for (int pid = 1; pid <= 30; pid++) {
      findings.advance(view(pid, illegalOf(pid, 7, "user-" + pid)), Duration.ZERO);
    }

    assertThat(findings.ended())
        .hasSize(NodeStatus.MAX_PROCESSES)
        .first()
        .extracting(IllegalProcess::pid, IllegalProcess::lastSeen)
        .containsExactly(29, START.plusSeconds(29).toString());
  }

  @Test
  void aRestartedAgentNeitherClearsNorRedatesAFinding() {
    var before = new Findings(pid -> true);
    before.advance(view(0, illegal(1, 7), illegal(2, 7)), Duration.ZERO);
    findings.restore(
        new ReportBuilder()
            .set("agentPod", "old")
            .set("illegalProcessCount", 2)
            .set("illegalProcesses", List.copyOf(before.current()))
            .build());

    assertThat(reasons(60, illegal(1, 7))).containsExactly(Reason.HOST_PROCESS);
    assertThat(findings.current())
        .extracting(IllegalProcess::firstSeen)
        .containsExactly(START.toString());
    assertThat(findings.ended()).extracting(IllegalProcess::pid).containsExactly(2);
  }

  @Test
  void oneOffendersManyFindingsDoNotHideALaterOneOnAnotherGpu() {
    List<JudgedProcess> all =
        new ArrayList<>(IntStream.range(1, 30).mapToObj(pid -> illegal(pid, 7)).toList());
    reasons(0, all.toArray(JudgedProcess[]::new));
    JudgedProcess late = illegal(99, 7);
    all.add(
        new JudgedProcess(
            new Gpu(1, "GPU-b", 1, "", "nvidia", "T4", "1", 1, List.of(), Board.UNKNOWN),
            new GpuProcess(99, Device.whole("GPU-b"), "C", null, Utilization.UNKNOWN, null),
            7,
            "x",
            late.owner(),
            null,
            late.judgement(),
            null));
    for (int second : List.of(5, 10, 15)) {
      reasons(second, all.toArray(JudgedProcess[]::new));
    }
    assertThat(findings.forReport())
        .hasSize(NodeStatus.MAX_PROCESSES)
        .last()
        .extracting(IllegalProcess::pid)
        .isEqualTo(99);
  }

  @Test
  void aProcessThatStaysUnjudgedIsABlindSpot() {
    assertThat(findings.advance(view(0, unknown(1)), GRACE).coverage())
        .isEqualTo(NodeStatus.Coverage.FULL);
    assertThat(findings.advance(view(5, unknown(1)), GRACE).coverage())
        .isEqualTo(NodeStatus.Coverage.PARTIAL);
  }

  private List<Reason> reasons(int second, JudgedProcess... processes) {
    return findings.advance(view(second, processes), GRACE).processes().stream()
        .map(each -> each.judgement().reason())
        .toList();
  }

  private static NodeView view(int second, JudgedProcess... processes) {
    return new NodeView(
        START.plusSeconds(second),
        List.of(),
        List.of(processes),
        null,
        List.of(),
        List.of(),
        false);
  }

  private static JudgedProcess unknown(int pid) {
    return illegal(pid, 7).judged(new Judgement(Verdict.UNKNOWN, Reason.PODS_UNAVAILABLE, ""));
  }

  private static JudgedProcess illegal(int pid, long start) {
    return illegalOf(pid, start, "root");
  }

  private static JudgedProcess illegalOf(int pid, long start, String user) {
    return new JudgedProcess(
        GPU,
        new GpuProcess(pid, Device.whole("GPU-a"), "C", null, Utilization.UNKNOWN, null),
        start,
        "x",
        new Owner.Host(user, null, null),
        null,
        new Judgement(Verdict.ILLEGAL, Reason.HOST_PROCESS, ""),
        null);
  }
}
