package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.agent.MeteredNode;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.node.pods.PodLife;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Mode;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The agent's own counting, on a made-up node and a clock that is set by hand. */
public final class CountedNode {

  private record Job(Allocation allocation, JudgedProcess process) {}

  public final String uid;
  private final BiConsumer<String, NodeAccount> store;
  private final List<GpuState> cards = new ArrayList<>();
  private final Map<String, Job> jobs = new TreeMap<>();
  private List<Allocation> allocations = List.of();
  private List<JudgedProcess> processes = List.of();
  private final Map<String, Instant> podStarts = new HashMap<>();
  private @Nullable MeteredAgent agent;
  private Instant now = Instant.EPOCH;

  public AgentConfig config = AgentConfig.of(GpuMonitoring.of(null));

  /** What the node's clock is ahead by. */
  public Duration skew = Duration.ZERO;

  /** Whether its accounts also have the pods' records, for the jobs' reports. */
  public boolean recordsPods;

  public CountedNode(String uid, int gpus, BiConsumer<String, NodeAccount> store) {
    this.uid = uid;
    this.store = store;
    for (int gpu = 0; gpu < gpus; gpu++) {
      cards.add(
          new GpuState(
              new Gpu(
                  gpu,
                  "GPU-" + gpu,
                  gpu,
                  "",
                  "nvidia",
                  MadeUpFleet.MODEL,
                  "580",
                  80L << 30,
                  List.of(),
                  Board.UNKNOWN),
              0,
              Utilization.IDLE,
              50,
              500,
              List.of(),
              true,
              true,
              Vitals.UNKNOWN,
              Recovery.UNKNOWN,
              Double.NaN,
              Telemetry.NONE));
    }
  }

  /** A Job takes the whole GPU, and keeps it this busy. */
  public void start(int gpu, String namespace, String name, double utilization) {
    var pod =
        new PodFacts(namespace + name, namespace, name, Map.of(), "Job", name, false, List.of());
    start(String.valueOf(gpu), pod, gpu, 1, utilization);
  }

  /** A pod takes a share of a GPU. It replaces any job that has this {@code key}. */
  public void start(String key, PodFacts pod, int gpu, double share, double utilization) {
    podStarts.put(pod.uid(), now);
    Gpu card = cards.get(gpu).gpu();
    Device device = Device.whole(card.uuid());
    jobs.put(
        key,
        new Job(
            new Allocation(
                pod,
                "main",
                new Grant.Share(
                    device,
                    share < 1 ? Mode.SHARE : Mode.EXCLUSIVE,
                    share,
                    card.memoryBytes(),
                    null),
                null),
            new JudgedProcess(
                card,
                new GpuProcess(gpu, device, "C", 1L, new Utilization(utilization, 0, 0, 0), null),
                0,
                "python",
                new Owner.InPod(pod, null, false),
                null,
                new Judgement(Verdict.ALLOWED, Reason.GRANTED, ""),
                null)));
    list();
  }

  public void end(int gpu) {
    end(String.valueOf(gpu));
  }

  public void end(String key) {
    jobs.remove(key);
    list();
  }

  private void list() {
    allocations = jobs.values().stream().map(Job::allocation).toList();
    processes = jobs.values().stream().map(Job::process).toList();
  }

  /** It starts an agent if none runs. */
  public void poll(Instant time) {
    now = time;
    if (agent == null) {
      agent =
          new MeteredAgent(
              uid,
              uid,
              recordsPods ? this::lifeOf : null,
              store,
              () -> now.plus(skew),
              this::nanos);
    }
    var view =
        new NodeView(now.plus(skew), cards, processes, allocations, List.of(), List.of(), false);
    var unused = agent.count(view, MeteredNode.PLAIN, config);
  }

  private Optional<PodLife> lifeOf(PodFacts pod) {
    Instant start = podStarts.get(pod.uid());
    boolean over = allocations.stream().noneMatch(each -> each.pod().equals(pod));
    PodExit exit =
        over ? new PodExit(now, pod.name(), JobPhase.Succeeded.name(), null, null) : null;
    return Optional.of(
        new PodLife(pod.ownerName(), start, start, start, /* server= */ false, null, exit, over));
  }

  private long nanos() {
    return TimeUnit.MILLISECONDS.toNanos(now.toEpochMilli());
  }

  public void stopAgent(Instant time) {
    now = time;
    requireNonNull(agent).stop();
    killAgent();
  }

  public void killAgent() {
    agent = null;
  }

  /** As the operator would know it. */
  public GpuNode seenAt(Instant time, Instant created) {
    return new GpuNode(uid, MadeUpFleet.MODEL, cards.size(), created, time, agent != null);
  }
}
