package dev.gpumon.e2e.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.node.pods.PodLife;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A made-up job of the demo's fleet. It has one pod on each of its nodes, and a node runs one job
 * at a time.
 *
 * @param workload its kind and name
 * @param gpus those of each pod
 * @param end null while it runs
 */
record DemoJob(
    String namespace,
    String workload,
    String project,
    List<String> nodes,
    int gpus,
    Instant start,
    @Nullable Instant end,
    JobPhase outcome,
    Load load) {

  /**
   * The label by which gpumon knows the pods of each framework. A pod of any other has an owner.
   */
  private static final Map<String, String> NAME_LABELS =
      Map.of(
          "JobSet", "jobset.sigs.k8s.io/jobset-name",
          "RayCluster", "ray.io/cluster",
          "Notebook", "notebook-name",
          "InferenceService", "serving.kserve.io/inferenceservice",
          "LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name");

  private static final int STARTING_MINUTES = 2;
  private static final Set<String> SERVERS =
      Set.of("RayCluster", "Notebook", "InferenceService", "LeaderWorkerSet");

  /** What a job does with one of its GPUs, some minutes after its start. */
  interface Load {
    Use at(long minute, String node, int gpu);
  }

  /** {@code power} is a part of the card's limit. */
  record Use(double utilization, int memoryGib, double power, boolean overheated) {
    static final Use NONE = working(0, 0);

    static Use working(double utilization, int memoryGib) {
      return new Use(utilization, memoryGib, 0.1 + 0.8 * utilization, /* overheated= */ false);
    }
  }

  String kind() {
    return workload.substring(0, workload.indexOf('/'));
  }

  String name() {
    return workload.substring(workload.indexOf('/') + 1);
  }

  boolean runsAt(Instant time) {
    return time.isAfter(start) && (end == null || !time.isAfter(end));
  }

  Use useAt(Instant time, String node, int gpu) {
    long minute = Duration.between(start, time).toMinutes();
    return gpu < gpus && minute > STARTING_MINUTES ? load.at(minute, node, gpu) : Use.NONE;
  }

  DemoJob stoppedAt(Instant time) {
    return new DemoJob(
        namespace, workload, project, nodes, gpus, start, time, JobPhase.Stopped, load);
  }

  PodFacts pod(int rank) {
    String pod = name() + "-" + rank;
    Map<String, String> labels = new HashMap<>(Map.of("project", project));
    Optional.ofNullable(NAME_LABELS.get(kind())).ifPresent(label -> labels.put(label, name()));
    return new PodFacts(
        uid(pod), namespace, pod, labels, kind(), name(), /* finished= */ false, List.of());
  }

  PodFacts podOn(String node) {
    return pod(nodes.indexOf(node));
  }

  String uid(String object) {
    return UUID.nameUUIDFromBytes((namespace + "/" + object).getBytes(UTF_8)).toString();
  }

  PodLife lifeOf(PodFacts pod, Instant time) {
    boolean over = end != null && time.isAfter(end);
    Integer exitCode = outcome == JobPhase.Failed ? 1 : null;
    PodExit exit =
        over
            ? new PodExit(
                requireNonNull(end), pod.name(), outcome.name(), exitCode, /* reason= */ null)
            : null;
    return new PodLife(
        uid(workload),
        start.minusSeconds(180),
        start,
        start.plusSeconds(20),
        SERVERS.contains(kind()),
        /* outOfMemory= */ null,
        exit,
        over);
  }
}
