package dev.gpumon.jobs.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.reconcile.RecordedEvents;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Events that tell a pod's owner of trouble while it lasts. */
class OwnerEventsTest extends JobScene {
  @Test
  void anIdlePodHearsAfterAnHourAndThenOnceADay() {
    JobNode.Pod pod =
        node.start("notebook-0", "Deployment/notebook@1", 4).all(load -> load.utilization = 0);
    pod.gpus.get(0).utilization = 0.5;
    run(60);
    assertThat(events.all()).isEmpty();

    run(1);
    assertThat(events.all())
        .singleElement()
        .extracting(RecordedEvents.Recorded::message)
        .asString()
        .startsWith(
            "3 of this pod's 4 GPUs have done no work for 1h. That is 3 GPU hours so far, or 9.00"
                + " USD.");

    startOperator();
    clock.advance(Duration.ofHours(23));
    run(1);
    assertThat(events.reasons()).containsExactly("GpuIdle");
    clock.advance(Duration.ofHours(1));
    run(1);
    assertThat(events.reasons()).containsExactly("GpuIdle", "GpuIdle");
  }

  @ParameterizedTest
  @ValueSource(strings = {"2027-01-02T00:00:00Z", "2027-01-01", " 2027-01-02T01:00:00+01:00"})
  void theAnnotationHoldsTheEventBackUntilItsTime(String until) {
    cluster.spec("{jobs: {idleAfter: 10m}}");
    podAnnotations.put("gpumon.dev/idle-ok-until", until);
    node.start("standby-0", "Deployment/standby@1", 1).all(load -> load.utilization = 0);
    run(30);
    clock.advance(Duration.ofHours(11));
    run(29);
    assertThat(events.all()).isEmpty();

    run(2);
    assertThat(events.reasons()).containsExactly("GpuIdle");
  }

  @Test
  void anAnnotationThatIsNoTimeHoldsNothingBackAndTheEventSaysSo() {
    podAnnotations.put("gpumon.dev/idle-ok-until", "true");
    node.start("standby-0", "Deployment/standby@1", 1).all(load -> load.utilization = 0);
    run(62);

    assertThat(events.all().get(0).message()).endsWith("so it does not count.");
  }

  @Test
  void aHungJobHearsWithinTenMinutesAndItsBillStays() {
    List<JobNode.Pod> pods = startOnNodes(3, "Job/train@1", 2);
    run(20);
    pods.get(0).all(JobNode.Load::spin);
    pods.get(1).all(JobNode.Load::spin);
    // This is the rank that never joined.
    pods.get(2).all(load -> load.utilization = 0);
    run(5);
    assertThat(events.all()).isEmpty();

    run(2);
    assertThat(events.all())
        .extracting(event -> event.reason() + " " + event.subject().getName())
        .containsExactly("GpuStalled train-0", "GpuStalled train-1");
    run(13);
    assertThat(notesAfter(JobPhase.Failed, pods))
        .satisfiesExactly(
            note -> assertThat(note).startsWith("ProbablyHung: For 20m it was busy"),
            note ->
                assertThat(note)
                    .startsWith("RankDiffers: GPU 0 of node gpu-2 (pod train-2) was 48% busy"));
    assertThat(report().summary().busyPercent()).isEqualTo(81);
    assertThat(events.all()).hasSize(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"server", "vllm", "one rank works", "moves memory", "power swings"})
  void whatOnlyLooksHungIsNotCalledSo(String why) {
    List<JobNode.Pod> pods =
        startOnNodes(2, why.equals("server") ? "Deployment/llm@1" : "Job/llm@1", 1);
    run(1);
    pods.forEach(pod -> pod.all(JobNode.Load::spin));
    switch (why) {
      case "vllm" -> pods.forEach(pod -> pod.all(load -> load.process = "VLLM::EngineCor"));
      case "one rank works" -> pods.get(0).all(load -> load.watts = 500);
      case "moves memory" -> pods.forEach(pod -> pod.all(load -> load.memoryActivity = 0.1));
      default -> {}
    }
    for (int minute = 0; minute < 20; minute++) {
      double watts = minute % 2 == 0 ? 120 : 200;
      if (why.equals("power swings")) {
        pods.forEach(pod -> pod.all(load -> load.watts = watts));
      }
      run(1);
    }

    assertThat(notesAfter(JobPhase.Stopped, pods)).isEmpty();
    assertThat(events.all()).isEmpty();
  }
}
