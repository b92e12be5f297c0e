package dev.gpumon.capacity;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.base.terminal.Cells;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Explains why pods wait, from a snapshot of the nodes and the pods. The commands and the operator
 * both use it. It judges resources, selectors, node affinity, taints, cordons and gates. For all
 * else it quotes the scheduler, and never says that a pod fits. Pure.
 */
public final class WaitExplainer {
  private final @Nullable ClusterRoom room;
  private final Audience audience;
  private final Instant now;

  /** How many pods of each workload have their GPUs, by namespace/workload. */
  private final Map<String, Integer> boundPods = new HashMap<>();

  /** {@code room} is null for a user who may not see the cluster. */
  public WaitExplainer(@Nullable ClusterRoom room, Audience audience, Instant now) {
    this.room = room;
    this.audience = audience;
    this.now = now;
    if (room != null) {
      room.pods
          .holders
          .values()
          .forEach(
              pods ->
                  pods.forEach(
                      pod ->
                          boundPods.merge(
                              pod.namespace() + "/" + pod.workload(), 1, Integer::sum)));
    }
  }

  /** An explanation while it is written. */
  private static final class Draft {
    WaitReason reason = WaitReason.NotJudged;
    String model = GpuModels.ANY;
    String summary = "";
    List<GpuWait.Obstacle> obstacles = List.of();
    @Nullable IdleRemedy remedy;
    final List<String> remarks = new ArrayList<>();

    void is(WaitReason newReason, String newSummary) {
      reason = newReason;
      summary = newSummary;
    }
  }

  public Explanation explain(WaitingPods pods) {
    var draft = new Draft();
    WaitingPods.Progress progress = pods.progress();
    if (progress.bound()) {
      explainStart(progress, pods.count(), draft);
    } else {
      judge(pods, draft);
      explainStage(progress, !pods.unjudged().isEmpty(), draft);
      int bound =
          boundPods.getOrDefault(pods.identity().namespace() + "/" + pods.identity().workload(), 0);
      if (bound > 0) {
        draft.remarks.add(
            "Meanwhile, "
                + bound
                + " more of its pods "
                + (bound == 1 ? "holds" : "hold")
                + " GPUs.");
      }
    }
    WaitingPods.Identity who = pods.identity();
    var subject =
        new GpuWait.Subject(
            who.namespace(),
            who.workload(),
            who.pod(),
            pods.count(),
            Timestamps.format(who.since()),
            pods.gpuResource() == null ? null : (double) pods.gpus(),
            draft.model,
            pods.gpuResource() == null
                ? "devices"
                : pods.request().describe(pods.gpuResource(), draft.model));
    return new Explanation(
        pods,
        draft.reason,
        new GpuWait(
            pods.id(), subject, draft.reason.name(), draft.summary, draft.obstacles, draft.remarks),
        draft.remedy);
  }

  private static void explainStart(WaitingPods.Progress progress, int pods, Draft draft) {
    String doing = "its containers have not started yet";
    if (progress.quote().matches("(ErrImage|ImagePull|InvalidImage).*")) {
      doing = "cannot pull its image";
    } else if (progress.quote().startsWith("ContainerCreating")) {
      doing = "is pulling its image or mounting its volumes";
    }
    String subject = pods > 1 ? "They have their GPUs. The first is on " : "It has its GPUs on ";
    draft.is(WaitReason.Starting, subject + progress.node() + ", and " + doing + ".");
    if (!progress.quote().isEmpty()) {
      draft.remarks.add("The kubelet says: " + progress.quote());
    }
  }

  /**
   * A gate or a preemption comes before any lack of room, though not before a request that is in
   * vain.
   */
  private static void explainStage(WaitingPods.Progress progress, boolean unjudged, Draft draft) {
    boolean inVain =
        Set.of(WaitReason.NotOffered, WaitReason.NoSuchNode, WaitReason.TooLarge)
            .contains(draft.reason);
    if (!progress.gates().isEmpty()) {
      if (inVain) {
        draft.remarks.add(draft.summary);
      }
      draft.obstacles = List.of();
      draft.is(
          WaitReason.Gated,
          "The scheduler will not look at it until its gate is lifted: "
              + Text.and(progress.gates())
              + ".");
      return;
    }
    if (!progress.node().isEmpty()) {
      draft.obstacles = List.of();
      draft.is(
          WaitReason.Preempting,
          "The scheduler has chosen "
              + progress.node()
              + " for it, and waits for other pods to end there.");
    }
    boolean schedulerKnowsMore =
        unjudged
            || Set.of(WaitReason.NotJudged, WaitReason.Fits, WaitReason.PartlyFits)
                .contains(draft.reason);
    if (schedulerKnowsMore) {
      String scheduler =
          progress.scheduler().isEmpty()
              ? "The scheduler"
              : "The scheduler " + progress.scheduler();
      draft.remarks.add(
          progress.quote().isEmpty()
              ? scheduler
                  + " has reported nothing about it. If that continues, check that the scheduler is"
                  + " running."
              : scheduler + " says: " + progress.quote());
    }
  }

  private void judge(WaitingPods pods, Draft draft) {
    String resource = pods.gpuResource();
    if (resource == null || !pods.request().amounts().containsKey(resource)) {
      draft.summary =
          "It asks for its devices by a claim or as a share, and only its scheduler can judge"
              + " that.";
      return;
    }
    if (room == null) {
      draft.summary =
          "gpumon's operator has not explained it yet. It looks at the pods every few minutes at"
              + " most.";
      return;
    }
    Optional<ImpossibleRequest> impossible = ImpossibleRequest.ofResources(room, pods.request());
    if (impossible.isEmpty()) {
      var trial = new NodeTrial(room, pods, resource);
      draft.model = trial.model();
      impossible = trial.slots > 0 ? Optional.empty() : ImpossibleRequest.ofNodes(trial, audience);
      if (impossible.isEmpty()) {
        explainRoom(trial, draft);
      }
    }
    impossible.ifPresent(request -> draft.is(request.reason(), request.summary()));
  }

  private void explainRoom(NodeTrial trial, Draft draft) {
    WaitingPods pods = trial.pods;
    var obstacles = new Obstacles(trial, audience);
    if (trial.slots >= pods.count()) {
      explainFit(trial, draft);
      return;
    }
    draft.obstacles = obstacles.lines();
    if (trial.slots > 0) {
      draft.is(
          WaitReason.PartlyFits,
          "There is room for at most %d of these %d pods.".formatted(trial.slots, pods.count())
              + (pods.progress().scheduler().isEmpty()
                  ? ""
                  : " A gang scheduler starts none of them until all fit."));
      return;
    }
    long free = obstacles.freeGpus();
    long needed = pods.request().amount(trial.gpuResource);
    String inPieces =
        "%s %s free, but no node has %s that it can use."
            .formatted(
                Cells.count(free, "GPU"), free == 1 ? "is" : "are", needed == 1 ? "one" : needed);
    draft.is(obstacles.mainReason(), free == 0 ? "No such GPU is free." : inPieces);
    if (pods.progress().gates().isEmpty() && pods.progress().node().isEmpty()) {
      IdleRemedy.find(trial)
          .ifPresent(
              remedy -> {
                List<String> unjudged = unjudged(trial);
                draft.remedy = unjudged.isEmpty() ? remedy : null;
                draft.remarks.add(
                    remedy.describe(pods, audience, now)
                        + (unjudged.isEmpty()
                            ? ""
                            : " That considers only its resource requests: gpumon cannot judge "
                                + Text.and(unjudged)
                                + "."));
              });
    }
  }

  private static List<String> unjudged(NodeTrial trial) {
    List<String> unjudged = new ArrayList<>(trial.pods.unjudged());
    if (trial.room.pods.antiAffinities.stream().anyMatch(rule -> rule.mayRepel(trial.pods))) {
      unjudged.add("other pods' anti-affinity");
    }
    return unjudged;
  }

  private void explainFit(NodeTrial trial, Draft draft) {
    List<String> unjudged = unjudged(trial);
    String node =
        audience == Audience.TENANT ? "a node" : trial.room.nodes.get(trial.firstWithRoom).name();
    if (unjudged.isEmpty()) {
      draft.is(
          WaitReason.Fits,
          "It fits on "
              + node
              + " now, so it should start soon, unless another pod takes that room first.");
    } else {
      draft.is(
          WaitReason.NotJudged,
          "Its GPUs, cores and memory are free on "
              + node
              + ", but gpumon cannot judge "
              + Text.and(unjudged)
              + ".");
    }
  }
}
