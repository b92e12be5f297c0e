package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.base.kube.Kube;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The notes of a job's report, from the agent's polls to the stored report. */
class JobNotesTest extends JobScene {
  private static final String JOB = "Job/train@1";

  @Test
  void aHealthyJobAtItsPowerCapWithShortCheckpointsGetsNoNote() {
    List<JobNode.Pod> pods = startOnNodes(2, JOB, 8);
    for (int round = 0; round < 3; round++) {
      pods.forEach(pod -> pod.all(load -> load.utilization = 0));
      run(3);
      pods.forEach(pod -> pod.all(load -> load.utilization = 0.9));
      run(37);
    }

    assertThat(notesAfter(JobPhase.Succeeded, pods)).isEmpty();
    assertThat(report().summary())
        .extracting(
            "workload", "team", "gpus", "model", "gpuHours", "busyPercent", "cost", "findings")
        .containsExactly("Job/train", "vision", 16.0, "H100", 32.0, 83, "96.00", "");
    assertThat(report().summary().wastedHours()).isCloseTo(5.36, within(0.01));
  }

  @Test
  void gpusThatNeverWorkedAreCounted() {
    JobNode.Pod pod = node.start("train-0", JOB, 4).all(load -> load.utilization = 0);
    run(11);
    assertThat(notes()).containsExactly("NeverUsed: It has done no GPU work in 10m.");

    pod.gpus.get(0).utilization = 0.9;
    run(30);
    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .containsExactly(
            "NeverUsed: 3 of its 4 GPUs did no work, such as GPU 1 of node gpu-0 (pod train-0).");
  }

  @Test
  void aFirstTryThatNeverGotToWorkIsNoUnusedGpu() {
    JobNode.Pod first = node.start("train-a", JOB, 1).all(load -> load.utilization = 0);
    run(12);
    first.end(JobPhase.Failed);
    runSeconds(20);
    JobNode.Pod retry = node.start("train-b", JOB, 1);
    run(30);
    assertThat(notesAfter(JobPhase.Succeeded, List.of(retry)))
        .noneMatch(note -> note.startsWith("NeverUsed"));
  }

  @Test
  void aModelServerGetsNoSizeHoweverLittleItTakesAhead() {
    cluster.offering(
        "mig",
        Map.of(NodeFacts.PRODUCT, "NVIDIA-H100-80GB-HBM3"),
        Set.of("nvidia.com/mig-3g.40gb"));
    JobNode.Pod pod =
        node.start("serve", JOB, 1)
            .all(load -> load.utilization = 0.04)
            .all(load -> load.gibibytes = 24)
            .all(load -> load.process = "VLLM::EngineCor");
    run(120);
    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .singleElement()
        .asString()
        .startsWith("LittleUsed");
  }

  @Test
  void aGpuWhoseUseIsNotKnownIsNeverCalledUnused() {
    JobNode.Pod pod = node.start("train-0", JOB, 1).all(load -> load.utilization = Double.NaN);
    run(30);

    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .containsExactly("NotSeen: The driver did not say how busy it was in 100% of its hours.");
    assertThat(report().summary().busyPercent()).isNull();
  }

  @Test
  void aSlowStartAndPausesOfTheWholeJobAreTimed() {
    List<JobNode.Pod> pods = startOnNodes(2, JOB, 1);
    for (int minutes : new int[] {20, 12, 9}) {
      pods.forEach(pod -> pod.all(load -> load.utilization = 0));
      run(minutes);
      pods.get(0).all(load -> load.utilization = 0.9);
      // While one rank works, the job has no pause.
      run(5);
      pods.get(1).all(load -> load.utilization = 0.9);
      run(20);
    }

    assertThat(notesAfter(JobPhase.Succeeded, pods))
        .containsExactly(
            "SlowStart: It held its GPUs for 20m before its first GPU work.",
            "Paused: It paused 2 times, for 21m in all.");
  }

  @Test
  void aSlowedOrLaggingGpuIsNamedAmongManyMore() {
    List<JobNode.Pod> pods = startOnNodes(5, JOB, 8);
    pods.get(4).gpus.get(7).utilization = 0.3;
    pods.get(3).gpus.get(0).megahertz = 1200;
    run(30);
    pods.get(2).gpus.get(3).hot = true;
    pods.get(2).gpus.get(3).megahertz = 1406;
    pods.get(1).gpus.get(2).intruder = true;
    run(22);

    assertThat(notesAfter(JobPhase.Succeeded, pods))
        .containsExactly(
            "SlowedByHeat: GPU 3 of node gpu-2 (pod train-2) was slowed by heat for 22m, to 71% of"
                + " the others' clock.",
            "RankDiffers: GPU 7 of node gpu-4 (pod train-4) was 30% busy, and the others of its"
                + " kind 95%.",
            "RankDiffers: GPU 0 of node gpu-3 (pod train-3) worked at 1200 MHz, and the others of"
                + " its kind at 1980 MHz.",
            "Intruder: A process with no grant used GPU 2 of node gpu-1 (pod train-1) for 22m.");
    assertThat(report().days().get(0).ranks().listed()).hasSize(16);
    assertThat(report().days().get(0).ranks().spread())
        .containsExactly(0, 0, 0, 1, 0, 0, 0, 0, 0, 39);
    assertThat(Kube.SERIALIZATION.asJson(report())).doesNotContain("secret-user");
  }

  @Test
  void aPowerBrakeIsSeenByItsFlagWhereTheDriverHasNoCounter() {
    JobNode.Pod pod = node.start("train-0", JOB, 1).all(load -> load.braked = true);
    run(12);

    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .containsExactly(
            "SlowedByPowerBrake: GPU 0 of node gpu-0 (pod train-0) was slowed by a power brake for"
                + " 12m, to 1980 MHz.");
  }

  @Test
  void aShortJobThatAnXidEndedGetsAReportAndAnEvent() {
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(2);
    pod.logXid(94);
    runSeconds(20);

    assertThat(notesAfter(JobPhase.Failed, List.of(pod)))
        .containsExactly(
            "Xid: After 2m, GPU 0 of node gpu-0 (pod train-0) logged XID 94 (Contained ECC error)."
                + " The job failed 20s later.");
    assertThat(report().notes().get(0).advice()).contains("not of the job");
    assertThat(events.all())
        .singleElement()
        .satisfies(
            event -> {
              assertThat(event.reason()).isEqualTo("GpuXid");
              assertThat(event.subject().getUid()).isEqualTo("found");
              assertThat(event.message()).contains("XID 94", "node gpu-0");
            });
  }

  @Test
  void aShortPodThatWasHitKeepsAllItsHoursThroughARestartOfTheAgent() {
    JobNode.Pod pod = node.start("alone", "Pod/alone", 1);
    run(1);
    pod.logXid(31);
    run(1);
    node.xids.clear();
    node.stopAgent();
    node.startAgent();
    run(2);
    assertThat(notesAfter(JobPhase.Stopped, List.of(pod))).anyMatch(note -> note.startsWith("Xid"));
    assertThat(report().summary().gpuHours()).isCloseTo(ledgerHours(), within(0.001));
  }

  @Test
  void anXidOfAnEarlierPodOfTheSameNameIsNotThisJobs() {
    JobNode.Pod first = node.start("train-0", JOB, 1);
    first.logXid(31);
    first.end(JobPhase.Failed);
    run(1);
    JobNode.Pod second = node.start("train-0", "Job/train@2", 1);
    run(11);

    assertThat(notesAfter(JobPhase.Succeeded, List.of(second))).isEmpty();
  }

  @Test
  void aContainerThatWasKilledForMemoryIsNotedThoughThePodWentOn() {
    JobNode.Pod pod = node.start("train-0", JOB, 1);
    run(5);
    pod.runOutOfMemory();
    run(20);

    assertThat(notesAfter(JobPhase.Succeeded, List.of(pod)))
        .containsExactly(
            "OutOfMemory: After 5m, a container of pod train-0 was killed for using too much of the"
                + " node's memory.");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          6  | 1 | WouldHaveFitted: .* at most 6 of 80 GiB .* the MIG profile 1g.10gb, .* saved 5.14 USD.
          8  | 1 | WouldHaveFitted: .* one L4, .* saved 4.40 USD.
          25 | 1 | WouldHaveFitted: .* the MIG profile 3g.40gb, .* saved 3.43 USD.
          45 | 1 |
          60 | 1 | LittleUsed: .* reserve that much in advance, so its real need is not known.
          73 | 1 | LittleUsed: .* reserve that much in advance, so its real need is not known.
          6  | 2 |
          """)
  void aSmallerGpuIsAdvisedOnlyIfTheClusterOffersOneThatFits(int gibibytes, int gpus, String note) {
    cluster.offering(
        "mig",
        Map.of(NodeFacts.PRODUCT, "NVIDIA-H100-80GB-HBM3"),
        Set.of("nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"));
    cluster.offering(
        "small",
        Map.of(NodeFacts.PRODUCT, "NVIDIA-L4", "nvidia.com/gpu.memory", "23034"),
        Set.of("nvidia.com/gpu"));
    JobNode.Pod pod =
        node.start("train-0", JOB, gpus)
            .all(load -> load.utilization = 0.04)
            .all(load -> load.gibibytes = gibibytes);
    run(120);

    assertThat(String.join("\n", notesAfter(JobPhase.Succeeded, List.of(pod))))
        .matches(requireNonNullElse(note, ""));
  }
}
