package dev.gpumon.jobs.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.testing.Reports;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job's report through restarts, retries, midnight and deletions. */
class JobsPartTest extends JobScene {
  private static final String JOB = "Job/train@1";

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6})
  void aJobsHoursAreThoseOfTheLedgerWhateverRestarts(int seed) {
    var random = new Random(seed);
    clock.advance(Duration.ofHours(11));
    nodes.forEach(JobNode::poll);
    List<JobNode.Pod> pods = new ArrayList<>(startOnNodes(3, JOB, 2));
    for (int step = 0; step < 14; step++) {
      int at = random.nextInt(3);
      run(1 + random.nextInt(15));
      switch (random.nextInt(4)) {
        case 0 -> {
          nodes.get(at).stopAgent();
          runSeconds(10 * random.nextInt(20));
          nodes.get(at).startAgent();
        }
        case 1 -> startOperator();
        // As after a crash, what the agent has not written is lost to both.
        case 2 -> nodes.get(at).startAgent();
        default -> {
          pods.get(at).end(JobPhase.Failed);
          runSeconds(10 * random.nextInt(12));
          pods.set(at, nodes.get(at).start("retry-" + step, JOB, 2));
        }
      }
    }
    run(1);
    notesAfter(JobPhase.Succeeded, pods);

    assertThat(report().summary().gpuHours())
        .isCloseTo(ledgerHours(), within(0.003))
        .isGreaterThan(3);
    assertThat(report().summary().gpus()).isEqualTo(6);
    JobStatus before = report();
    int writes = store.writes;
    startOperator();
    run(20);
    assertThat(store.writes).isEqualTo(writes);
    assertThat(report()).isEqualTo(before);
  }

  @Test
  void wholeGpusStayWholeWhenAPollIsNotOnTheSecond() {
    var use = new GpuUse(12.345, 12.345, 0, 0, GpuUse.NONE.activity(), null, null);
    assertThat(new HeldGpu(0, null, "H100", use.rounded(), null).share()).isEqualTo(1);
  }

  @Test
  void daysWhoseAccountsAreDeletedStayAndAreMerged() {
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    double deleted = 0;
    for (int day = 0; day < 4; day++) {
      run(11 * 60 + 50);
      pod.all(load -> load.utilization = 0);
      run(4 * 60);
      pod.all(load -> load.utilization = 1);
      String today = LedgerTime.dayOf(clock.instant()).toString();
      deleted += ledgerHours();
      store
          .accounts
          .values()
          .removeIf(account -> !account.days().get(account.days().size() - 1).day().equals(today));
      deleted -= ledgerHours();
      run(8 * 60 + 10);
    }

    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .containsExactly("Paused: It paused 4 times, for 16h in all.");
    assertThat(report().summary().gpuHours())
        .isCloseTo(deleted + ledgerHours(), within(0.001))
        .isEqualTo(96);
    assertThat(report().summary().cost()).isEqualTo("288.00");
    assertThat(report().days()).hasSizeLessThanOrEqualTo(3);

    JobStatus.Summary before = report().summary();
    store.accounts.clear();
    run(2);
    assertThat(report().summary()).isEqualTo(before);
  }

  @Test
  void aReusedNameIsAnotherJobAndANewRevisionOfAServiceIsNot() {
    for (int run = 0; run < 2; run++) {
      List<JobNode.Pod> pods =
          List.of(
              node.start("train-0", "Job/train@" + run, 1),
              node.start("web-" + run, "Deployment/web@" + run, 1));
      run(12);
      pods.forEach(pod -> pod.end(JobPhase.Stopped));
    }
    run(2);

    assertThat(store.reports.values())
        .extracting(
            report ->
                report.summary().workload()
                    + " "
                    + report.summary().gpuHours()
                    + " "
                    + report.summary().phase())
        .containsExactlyInAnyOrder(
            "Job/train 0.2 Stopped", "Job/train 0.2 Stopped", "Deployment/web 0.4 Stopped");
  }

  @Test
  void aShortRetryOnAnotherNodeIsInTheFinalReportWithinTwoMinutes() {
    JobNode other = addNode();
    JobNode.Pod first = node.start("train-a", JOB, 1);
    run(15);
    first.end(JobPhase.Failed);
    JobNode.Pod retry = other.start("train-b", JOB, 1);
    run(3);
    assertThat(report().summary().phase()).isEqualTo("Running");

    assertThat(notesAfter(JobPhase.Succeeded, List.of(retry))).isEmpty();
    assertThat(report().summary().gpuHours()).isEqualTo(0.3);
  }

  @Test
  void aJobOfManyShortPodsGetsAReport() {
    for (int index = 0; index < 8; index++) {
      JobNode.Pod pod = node.start("sweep-" + index, JOB, 1);
      run(3);
      pod.end(JobPhase.Succeeded);
    }
    run(2);

    assertThat(report().summary())
        .extracting("phase", "gpuHours", "gpus")
        .containsExactly("Succeeded", 0.4, 1.0);
  }

  @Test
  void podsThatGetNoReportCostNoWrite() {
    JobNode quiet = addNode();
    for (int index = 0; index < 20; index++) {
      List<JobNode.Pod> pods =
          List.of(node.start("a", "Job/a@" + index, 1), node.start("b", "Pod/b", 1));
      run(3);
      pods.forEach(pod -> pod.end(JobPhase.Failed));
    }
    run(20);

    assertThat(node.writes).isEqualTo(quiet.writes).isEqualTo(5);
    assertThat(store.writes).isZero();
  }

  @Test
  void aJobOnANodeThatFallsSilentIsNeitherRunningNorOver() {
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(20);
    node.stopAgent();
    run(10);
    assertThat(report().summary().phase()).isEqualTo("Unknown");

    node.startAgent();
    run(20);
    assertThat(report().summary().phase()).isEqualTo("Running");
    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .singleElement()
        .asString()
        .startsWith("NotSeen: No agent counted 10m");
  }

  @Test
  void aPodThatEndsWhileItsAgentIsAwayHasNoKnownOutcome() {
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(20);
    node.stopAgent();
    pod.end(JobPhase.Failed);
    node.startAgent();
    run(2);

    assertThat(report().summary().phase()).isEqualTo("Ended");
    assertThat(notes()).containsExactly("NotSeen: No agent saw how its pods ended.");
  }

  @Test
  void aJobThatCameAndWentWhileTheOperatorWasDownIsReportedAndAFailedWriteIsRepeated() {
    stopOperator();
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(30);
    pod.end(JobPhase.Succeeded);
    run(60);
    store.failing = true;
    startOperator();
    run(2);
    assertThat(lastReport.conditions().get(0).message()).contains("ml/train-", "etcd is full");

    store.failing = false;
    run(1);
    assertThat(report().summary())
        .extracting("phase", "gpuHours")
        .containsExactly("Succeeded", 0.5);
    assertThat(lastReport.conditions().get(0).status()).isTrue();
  }

  @Test
  void aNamespaceThatWasMadeAgainGetsNoReportOfItsFormerOwner() {
    stopOperator();
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(30);
    pod.end(JobPhase.Stopped);
    run(5);
    store.namespaceCreated = clock.instant();
    startOperator();
    run(2);

    assertThat(store.reports).isEmpty();
  }

  @Test
  void timeDeletesAReportAndAMistypedRetentionDoesNot() {
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(11);
    notesAfter(JobPhase.Succeeded, List.of(pod));
    clock.advance(Duration.ofDays(29));
    cluster.spec("{jobs: {retentionDays: 3}}");
    runOperator();
    assertThat(store.reports).hasSize(1);
    assertThat(lastReport.conditions().get(0).message()).endsWith("-l 'gpumon.dev/ended<20270127'");

    cluster.spec("{}");
    clock.advance(Duration.ofDays(1));
    run(2);
    assertThat(store.reports).isEmpty();
  }

  @Test
  void aNamespaceThatFloodsLosesOnlyItsOwnOldestReports() {
    List<ReportEntry> reports = new ArrayList<>();
    for (int index = 0; index < 100; index++) {
      reports.add(
          new ReportEntry("flood/" + index, index > 0, Reports.NOW.plusSeconds(index), 1000, null));
      if (index < 10) {
        reports.add(new ReportEntry("quiet/" + index, true, Instant.EPOCH, 1000, null));
      }
    }

    assertThat(ReportBudget.excess(reports, 30_000))
        .extracting(ReportEntry::key)
        .containsExactlyElementsOf(
            IntStream.rangeClosed(1, 80).mapToObj(index -> "flood/" + index).toList());
    assertThat(Turns.byNamespace(List.of("a/1", "a/2", "a/3", "b/1"), JobSources::namespaceOf))
        .containsExactly("a/1", "b/1", "a/2", "a/3");
  }
}
