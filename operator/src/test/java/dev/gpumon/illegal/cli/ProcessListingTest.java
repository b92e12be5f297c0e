package dev.gpumon.illegal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.LiveFigures.ProcessUse;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.ReportBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What gpumon ps prints. */
class ProcessListingTest {
  private static final Instant NOW = Instant.parse("2027-01-01T12:00:00Z");
  private static final IllegalProcess POD = finding(7, "ml", "Job ml/\033[2Jtrain", null);

  @Test
  void theTableHasAgesTheHolderAndTheFixAndNoControlCode() {
    ClusterView view =
        view(
            1,
            List.of(POD),
            List.of(
                finding(8, null, "user bob", "2027-01-01T09:00:00Z"),
                finding(9, null, "user old", "2026-12-31T09:00:00Z")));
    assertThat(
            print(
                ProcessListing.of(view, null, Duration.ofHours(12), NOW)
                    .withFigures(
                        new LiveReader.Answers<>(
                            Map.of(
                                "n1",
                                List.of(live(7, "illegal", 70L << 30), live(8, "allowed", 1))),
                            List.of())),
                Format.TABLE))
        .isEqualTo(
            """
            NODE   GPU   PID   OWNER              REASON       AGE   ENDED    GPU GRANTED TO   MEMORY   UTIL
            n1     3     7     Job ml/?[2Jtrain   Privileged   2d    -        ml/victim        70Gi     97%
            n1     3     8     user bob           Privileged   2d    3h ago   ml/victim        -        -

            Privileged: Stop.
            """);
  }

  @Test
  void aNamespaceNarrowsTheList() {
    ClusterView view = view(2, List.of(POD, finding(8, null, "user bob", null)), List.of());
    assertThat(ProcessListing.of(view, "ml", null, NOW).lines())
        .extracting(each -> each.process().pid())
        .containsExactly(7);
  }

  @Test
  void allAddsTheOtherProcessesOnceAndASilentAgentIsThenAGap() {
    ProcessListing findings = ProcessListing.of(view(1, List.of(POD), List.of()), null, null, NOW);
    var answers =
        new LiveReader.Answers<>(
            Map.of("n1", List.of(live(7, "illegal", 1), live(8, "allowed", 300L << 20))),
            List.of("n2 is silent"));
    assertThat(print(findings.withAllProcesses(answers, null), Format.TABLE))
        .containsPattern("7 .* illegal .*\n.* 8 .* allowed .* 300Mi")
        .hasLineCount(5);
    assertThat(findings.withAllProcesses(answers, null).gaps()).contains("n2 is silent");
    assertThat(findings.withFigures(answers).gaps()).doesNotContain("n2 is silent");
  }

  private static ProcessUse live(int pid, String verdict, long bytes) {
    return new ProcessUse(
        pid,
        "python",
        "GPU-a",
        3,
        null,
        POD.owner(),
        "ml",
        null,
        null,
        verdict,
        "Privileged",
        "",
        0.97,
        bytes);
  }

  @Test
  void everyGapInTheListIsNamed() {
    List<IllegalProcess> history = Collections.nCopies(20, POD.endedAt(NOW.toString()));
    assertThat(
            ProcessListing.of(view(35, List.of(POD), history), null, Duration.ofHours(1), NOW)
                .gaps())
        .satisfiesExactly(
            gap -> assertThat(gap).contains("silent (no Ready agent"),
            gap -> assertThat(gap).contains("n1 (35 in all)"),
            gap -> assertThat(gap).contains("only the last 20 ended"));
  }

  @Test
  void anEmptyListIsAllClearOnlyWhereEverythingIsSeen() {
    ClusterView view = view(0, List.of(), List.of());
    assertThat(
            print(
                ProcessListing.of(
                    new ClusterView(
                        view.resource(),
                        new Fleet(view.fleet().nodes().subList(0, 1), 0),
                        view.reports(),
                        Map.of()),
                    null,
                    null,
                    NOW),
                Format.TABLE))
        .startsWith("No illegal");
    assertThat(print(ProcessListing.of(view, null, null, NOW), Format.TABLE))
        .contains("may not be whole");
  }

  private static String print(ProcessListing listing, Format format) {
    return CommandRun.printed(format, listing::print).out();
  }

  private static ClusterView view(
      int count, List<IllegalProcess> current, List<IllegalProcess> ended) {
    var report =
        new ReportBuilder()
            .set("agentPod", "agent")
            .set("gpuCount", 8)
            .set("illegalProcessCount", count)
            .set("illegalProcesses", current)
            .set("endedProcesses", ended)
            .build();
    return new ClusterView(
        new StoredGpuMonitoring(Documents.JSON.createObjectNode()),
        new Fleet(
            List.of(
                new Fleet.Member("n1", true, report, null),
                new Fleet.Member("silent", true, null, null)),
            0),
        Map.of("n1", report),
        Map.of());
  }

  private static IllegalProcess finding(int pid, String namespace, String owner, String ended) {
    return new IllegalProcess(
        "id",
        pid,
        "python",
        "GPU-a",
        3,
        null,
        owner,
        namespace,
        null,
        null,
        null,
        "Privileged",
        "is privileged",
        "Stop.",
        "ml/victim",
        "2026-12-30T00:00:00Z",
        ended);
  }
}
