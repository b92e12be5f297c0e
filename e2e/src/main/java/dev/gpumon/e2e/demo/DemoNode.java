package dev.gpumon.e2e.demo;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.app.agent.LivePages;
import dev.gpumon.base.Build;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.e2e.standin.MeteredAgent;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.agent.MeteredNode;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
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
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A made-up node that plays its part of the {@link Schedule}. The agent's own code counts what runs
 * there, first through the past and then in real time. Not thread-safe.
 */
final class DemoNode {
  private static final Duration OLD_POLL = Duration.ofHours(1);
  private static final Duration RECENT_POLL = Duration.ofMinutes(2);

  final String name;
  final NodeType type;
  final String uid;
  final List<Gpu> cards;
  final LivePages pages = new LivePages();

  /** By name, as its agent would have stored them. */
  final Map<String, NodeAccount> accounts = new HashMap<>();

  private final Schedule schedule;
  private final AgentConfig config;
  private final List<DemoJob> jobs;
  private final Map<String, DemoJob> jobsByPod = new HashMap<>();
  private MeteredAgent agent;
  private Instant now;

  DemoNode(String name, NodeType type, String uid, Schedule schedule, AgentConfig config) {
    this.name = name;
    this.type = type;
    this.uid = uid;
    this.schedule = schedule;
    this.config = config.withInterval(OLD_POLL);
    cards = IntStream.range(0, type.gpus).mapToObj(index -> type.card(name, index)).toList();
    jobs = schedule.of(name, type.gpus);
    jobs.forEach(job -> jobsByPod.put(job.podOn(name).uid(), job));
    now = schedule.begin;
    agent = startAgent(/* recordsPods= */ false);
  }

  /**
   * Counts the past. The agent restarts at a midnight, so that the earlier days' accounts can be
   * left out of the cluster, and again where the jobs begin to get reports.
   */
  void replay() {
    pollUntil(LedgerTime.startOf(LedgerTime.dayOf(schedule.recent)), OLD_POLL);
    restartAgent(/* recordsPods= */ false);
    pollUntil(schedule.recent, OLD_POLL);
    restartAgent(/* recordsPods= */ true);
    pollUntil(schedule.now.minus(RECENT_POLL), RECENT_POLL);
    agent.writeSoon();
    poll(schedule.now);
    // Makes the first live poll write too. Otherwise a demo that starts at midnight has no record
    // of today, and its jobs seem to have ended once yesterday is closed.
    agent.writeSoon();
  }

  private MeteredAgent startAgent(boolean recordsPods) {
    return new MeteredAgent(
        name,
        uid,
        recordsPods ? this::lifeOf : null,
        accounts::put,
        () -> now,
        () -> TimeUnit.MILLISECONDS.toNanos(now.toEpochMilli()));
  }

  private void restartAgent(boolean recordsPods) {
    agent.stop();
    agent = startAgent(recordsPods);
  }

  private Optional<PodLife> lifeOf(PodFacts pod) {
    return Optional.ofNullable(jobsByPod.get(pod.uid())).map(job -> job.lifeOf(pod, now));
  }

  private void pollUntil(Instant end, Duration step) {
    for (Instant time = now; time.isBefore(end); time = time.plus(step)) {
      poll(time);
    }
    poll(end);
  }

  /** Ends the job whose pod a person has deleted. */
  void podDeleted(String podUid) {
    DemoJob job = jobsByPod.get(podUid);
    if (job != null && job.end() == null) {
      jobs.set(jobs.indexOf(job), job.stoppedAt(now));
      jobsByPod.put(podUid, job.stoppedAt(now));
      agent.writeSoon();
    }
  }

  /** The jobs that get a report. */
  Stream<DemoJob> recentJobs() {
    return jobs.stream().filter(job -> !job.start().isBefore(schedule.recent));
  }

  private GpuState stateOf(Gpu card, @Nullable DemoJob job, Instant time) {
    return type.state(card, job == null ? DemoJob.Use.NONE : job.useAt(time, name, card.index()));
  }

  void poll(Instant time) {
    now = time;
    DemoJob job = jobs.stream().filter(each -> each.runsAt(time)).findFirst().orElse(null);
    List<GpuState> states = cards.stream().map(card -> stateOf(card, job, time)).toList();
    List<Allocation> allocations = new ArrayList<>();
    List<JudgedProcess> processes = new ArrayList<>();
    if (job != null) {
      PodFacts pod = job.podOn(name);
      for (GpuState state : states.subList(0, job.gpus())) {
        Gpu card = state.gpu();
        Device device = Device.whole(card.uuid());
        allocations.add(
            new Allocation(
                pod,
                "main",
                new Grant.Share(device, Mode.EXCLUSIVE, 1, card.memoryBytes(), null),
                job.start()));
        var process =
            new GpuProcess(
                52_100 + card.index(),
                device,
                "C",
                (long) state.usedMemoryBytes(),
                state.utilization(),
                null);
        processes.add(
            new JudgedProcess(
                card,
                process,
                0,
                "python",
                new Owner.InPod(pod, null, false),
                null,
                new Judgement(Verdict.ALLOWED, Reason.GRANTED, "has a GPU limit"),
                null));
      }
    }
    var view = new NodeView(time, states, processes, allocations, List.of(), List.of(), false);
    pages.show(
        view,
        agent.count(
            view,
            new MeteredNode(type.labels(), schedule.isCordoned(name, time), faults(job)),
            config));
  }

  private List<GpuFault> faults(@Nullable DemoJob job) {
    boolean broken =
        name.equals(Schedule.FAULT_NODE)
            && now.isAfter(schedule.faultTime)
            && now.isBefore(schedule.faultTime.plus(Schedule.FAULT_LENGTH));
    if (!broken) {
      return List.of();
    }
    Gpu card = cards.get(Schedule.FAULT_GPU);
    List<GpuFault.AffectedPod> hit =
        Stream.ofNullable(job)
            .map(each -> each.podOn(name))
            .map(pod -> new GpuFault.AffectedPod(pod.namespace(), pod.name(), pod.uid()))
            .toList();
    return List.of(
        new GpuFault(
            "fault",
            "Xid",
            79,
            "Reboot",
            card.uuid(),
            card.index(),
            card.pciAddress(),
            "GPU " + card.index() + " fell off the bus (XID 79). Reboot the node.",
            Timestamps.format(schedule.faultTime),
            "boot",
            hit));
  }

  /** The report of a healthy node. */
  NodeStatus report(String agentPod) {
    List<GpuHolder> holders = agent.holders();
    List<NodeStatus.GpuSummary> gpus =
        cards.stream()
            .map(
                card ->
                    new NodeStatus.GpuSummary(
                        card.index(),
                        card.uuid(),
                        card.model(),
                        card.driverVersion(),
                        card.memoryBytes(),
                        card.index() < holders.size() ? "Exclusive" : "None",
                        card.board().serial(),
                        card.board().partNumber(),
                        card.board().vbios(),
                        /* sramThresholdExceeded= */ false,
                        card.board().gpm()))
            .toList();
    var driver =
        new HardwareHistory.Driver(NodeType.DRIVER, type.model, Timestamps.format(schedule.begin));
    return new NodeStatus(
        agentPod,
        NodeStatus.Coverage.FULL,
        /* blindSpots= */ List.of(),
        gpus.size(),
        holders.isEmpty() ? "None" : "Exclusive",
        gpus,
        /* illegalProcessCount= */ 0,
        /* illegalProcesses= */ List.of(),
        /* endedProcesses= */ List.of(),
        HealthSpec.Check.ofNodes().stream()
            .map(
                check -> new CheckResult(check.name(), CheckResult.Result.PASS, "nothing is wrong"))
            .toList(),
        /* xids= */ List.of(),
        /* exporter= */ null,
        /* faults= */ List.of(),
        new HardwareHistory(List.of(), List.of(), List.of(), List.of(), List.of(driver)),
        holders,
        /* exemptProcesses= */ Map.of(),
        "pass",
        new VisibleDevicesExposure(
            VisibleDevicesExposure.Level.Never,
            "/etc/containerd/config.toml",
            "containerd has no runtime or hook of NVIDIA's."),
        Build.VERSION);
  }

  GpuNode inLedger() {
    return new GpuNode(
            uid, type.model, type.gpus, schedule.begin, schedule.now, /* reporting= */ true)
        .inPool(type.pool);
  }
}
