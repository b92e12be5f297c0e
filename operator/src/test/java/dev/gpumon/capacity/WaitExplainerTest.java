package dev.gpumon.capacity;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.capacity.cli.WaitListing;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The words of each explanation. SchedulerTest holds the verdicts to the real scheduler. */
class WaitExplainerTest extends MadeUpCluster {
  @Test
  void itSaysWhyAJobOfEightWaitsBesideTwentyFourFreeGpus() {
    fragment();
    String text =
        CommandRun.printed(
                Format.TABLE,
                new WaitListing(waits(Audience.ADMINISTRATOR), Reports.NOW)::printInFull)
            .out();

    assertThat(text)
        .isEqualTo(
"""
research/train-0 has waited 42m for 8 H100, 64 cores and 512Gi of memory.
24 GPUs are free, but no node has 8 that it can use.

  8 GPUs   on 4 nodes, such as gpu-01, that have fewer than 8 free
  8 GPUs   on gpu-12, which is cordoned: GPU 1 fell off the bus (XID 79)
  8 GPUs   on gpu-31, which has only 20 cores free

It would fit on gpu-07 if vision/Job/notebook released 3 GPUs, which have been idle for 2d.
""");
  }

  @Test
  void aTenantGetsCountsAndNoOtherName() {
    fragment();
    node("gpu-40", "{spec: {taints: [{key: team, value: speech, effect: NoSchedule}]}}");
    pod("research/other", "nvidia.com/gpu: 1", "{spec: {nodeSelector: {owner: me}}}");
    node("gpu-41", "{metadata: {labels: {owner: speech}}, spec: {unschedulable: true}}");

    assertThat(waits(Audience.TENANT).toString())
        .contains(
            "pods of other namespaces released 3 GPUs",
            "on 1 node that has a taint",
            "ask about owner")
        .doesNotContain("vision", "notebook", "speech", "etl", "gpu-");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          nvidia.com/gpus: 1           | {}                                                   | NotOffered | The nearest that is offered is nvidia.com/gpu.
          nvidia.com/mig-2g.20gb: 1    | {}                                                   | NotOffered | The nearest that is offered is nvidia.com/mig-3g.40gb.
          nvidia.com/mig-7g.80gb: 1    | {}                                                   | NotOffered | The nearest that is offered is nvidia.com/gpu.
          nvidia.com/gpu: 1, rdma/ib: 1 | {}                                                  | NotOffered | No node offers rdma/ib.
          nvidia.com/gpu: 16           | {}                                                   | TooLarge   | the largest node that it may use has 8 GPUs
          nvidia.com/gpu: 1, memory: 2Ti | {}                                                 | TooLarge   | can give is 1024Gi of memory
          nvidia.com/gpu: 1            | {nodeSelector: {nvidia.com/gpu.product: H100}}       | NoSuchNode | The nodes have NVIDIA-L4, NVIDIA-H100-80GB-HBM3.
          nvidia.com/gpu: 1            | {nodeSelector: {nvidia.com/gpu.product: NVIDIA-L4}}  | WrongModel | have another model
          nvidia.com/gpu: 8            | {nodeSelector: {zone: a}}                            | Tainted    | the taint dedicated=ml
          nvidia.com/gpu: 1            | {}                                                   | Fits       | It fits on open now
          nvidia.com/gpu: 1            | {schedulingGates: [{name: example.com/hold}]}        | Gated      | example.com/hold
          nvidia.com/gpu: 16           | {schedulingGates: [{name: example.com/hold}]}        | Gated      | even if it were empty
          nvidia.com/gpu: 1            | {volumes: [{persistentVolumeClaim: {claimName: a}}]} | NotJudged  | cannot judge its volumes., obstacles=[], remarks=[The scheduler says: 0/4 nodes
          nvidia.com/gpu: 1            | {volumes: [{ephemeral: {}}, {emptyDir: {}}]}         | NotJudged  | its volumes
          nvidia.com/gpu: 1            | {schedulerName: volcano}                             | NotJudged  | The scheduler volcano says: 0/4
          nvidia.com/gpu: 1, nvidia.com/gpumem: 3000 | {}                                     | NotJudged  | its share of a card
          cpu: 1                       | {resourceClaims: [{name: gpu}]}                      | NotJudged  | The scheduler says: 0/4
          """)
  void eachReasonIsNamed(String requests, String spec, String reason, String words) {
    node(
        "open",
        "{status: {capacity: {nvidia.com/mig-1g.10gb: 1, nvidia.com/mig-3g.40gb: 1}, allocatable:"
            + " {nvidia.com/mig-1g.10gb: 1, nvidia.com/mig-3g.40gb: 1}}}");
    node(
        "kept",
        "{metadata: {labels: {zone: a}}, spec: {taints: [{key: dedicated, value: ml, effect:"
            + " NoSchedule}]}}");
    node("small", "{metadata: {labels: {nvidia.com/gpu.product: NVIDIA-L4}}}");
    running("small", "ml/busy", "nvidia.com/gpu: 8");
    pod(
        "ml/train",
        requests,
        "{spec: "
            + spec
            + ", status: {conditions: [{type: PodScheduled, message: 0/4 nodes are available}]}}");

    assertThat(waits(Audience.ADMINISTRATOR))
        .singleElement()
        .returns(reason, GpuWait::reason)
        .asString()
        .contains(words);
  }

  @Test
  void aGangOfWhichOnlyAPartFitsOrRunsIsSaidToBeSo() {
    List.of("a", "b", "c").forEach(this::node);
    running("a", "ml/train-0", "nvidia.com/gpu: 8");
    IntStream.rangeClosed(1, 3).forEach(rank -> pod("ml/train-" + rank, "nvidia.com/gpu: 8", "{}"));

    GpuWait wait = waits(Audience.TENANT).get(0);
    assertThat(wait.summary()).startsWith("There is room for at most 2 of these 3 pods.");
    assertThat(wait.remarks())
        .containsExactly(
            "The scheduler has reported nothing about it. If that continues, check that the"
                + " scheduler is running.",
            "Meanwhile, 1 more of its pods holds GPUs.");
    assertThat(wait.subject().gpus()).isEqualTo(24);
  }

  @Test
  void aBoundPodThatCannotPullItsImageHoldsItsGpus() {
    node("a");
    pod(
        "ml/puller",
        "nvidia.com/gpu: 8",
        "{spec: {nodeName: a}, status: {containerStatuses: [{state: {waiting: {reason:"
            + " ImagePullBackOff, message: not found}}}]}}");
    pod("ml/next", "nvidia.com/gpu: 1", "{}");

    assertThat(waits(Audience.ADMINISTRATOR))
        .extracting(GpuWait::summary)
        .containsExactly(
            "No such GPU is free.", "It has its GPUs on a, and cannot pull its image.");
  }

  @Test
  void anotherPodsAntiAffinityKeepsUsFromSayingThatItFits() {
    node("a");
    pod(
        "ml/shy",
        "cpu: 1",
        "{spec: {nodeName: a, affinity: {podAntiAffinity:"
            + " {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels:"
            + " {app: x}}}]}}}}");
    pod("ml/repelled", "nvidia.com/gpu: 1", "{metadata: {labels: {app: x}}}");
    pod("ml/welcome", "nvidia.com/gpu: 1", "{metadata: {labels: {app: y}}}");

    assertThat(waits(Audience.ADMINISTRATOR))
        .extracting(GpuWait::reason)
        .containsExactly("NotJudged", "Fits");
  }

  @Test
  void aResizedContainerCountsWithTheLargerOfItsRequests() {
    pod(
        "ml/a",
        "cpu: 2, memory: 1Gi",
        "{status: {containerStatuses: [{resources: {requests: {cpu: 4}}, allocatedResources:"
            + " {memory: 512Mi}}]}}");

    assertThat(PodRequest.of(pods.get(0)).amounts())
        .containsEntry("cpu", 4000L)
        .containsEntry("memory", 1L << 30);
  }

  @Test
  void aNamespaceThatFloodsWithPaddedPodsHidesNoOthers() {
    String padding = "x".repeat(60);
    String labels =
        IntStream.range(0, 2000)
            .mapToObj(each -> padding + each + ": " + padding)
            .collect(joining(", "));
    pod("flood/first", "nvidia.com/gpu: 1", "{metadata: {labels: {" + labels + "}}}");
    ListedPod first = pods.remove(0);
    for (int each = 0; each < 100; each++) {
      pods.add(
          new ListedPod(
              new ListedPod.PodMetadata(
                  "flood",
                  "p" + each,
                  "",
                  null,
                  null,
                  first.metadata().labels(),
                  first.metadata().annotations(),
                  List.of()),
              first.spec(),
              first.status()));
    }
    pod("ml/train", "nvidia.com/gpu: 1", "{}");

    assertThat(room().pods.omitted()).isGreaterThan(50);
    assertThat(waits(Audience.TENANT)).anyMatch(wait -> wait.subject().namespace().equals("ml"));
  }
}
