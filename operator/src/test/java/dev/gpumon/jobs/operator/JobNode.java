package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNullElseGet;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.health.Xid;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.jobs.agent.JobRecorder;
import dev.gpumon.ledger.agent.AccountWriter;
import dev.gpumon.ledger.agent.Meter;
import dev.gpumon.ledger.agent.MeteredNode;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.node.pods.PodLife;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.testing.ReportBuilder;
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
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** A made-up node of eight H100s, with the agent's own holders, meter and recorder on it. */
final class JobNode {
  static final String MODEL = "NVIDIA H100 80GB HBM3";

  /** What a pod does with one GPU. A test changes it between two polls. */
  static final class Load {
    double utilization = 0.95;
    double memoryActivity = 0.4;
    double watts = 600;
    double gibibytes = 60;
    double megahertz = 1980;
    boolean hot;
    boolean braked;
    boolean intruder;
    String process = "python";

    /** As a rank that waits in a collective. */
    void spin() {
      utilization = 1;
      memoryActivity = 0;
      watts = 120;
    }
  }

  /** A pod on this node. */
  final class Pod {
    final PodFacts facts;
    final Map<Integer, Load> gpus = new TreeMap<>();
    PodLife life;

    private Pod(PodFacts facts, PodLife life) {
      this.facts = facts;
      this.life = life;
    }

    Pod all(Consumer<Load> change) {
      gpus.values().forEach(change);
      return this;
    }

    void end(JobPhase outcome) {
      var exit =
          new PodExit(
              clock.instant(),
              facts.name(),
              outcome.name(),
              outcome == JobPhase.Failed ? 1 : null,
              null);
      life =
          new PodLife(
              life.ownerUid(),
              life.created(),
              life.scheduled(),
              life.started(),
              life.server(),
              life.outOfMemory(),
              exit,
              true);
      gpus.clear();
    }

    void runOutOfMemory() {
      life =
          new PodLife(
              life.ownerUid(),
              life.created(),
              life.scheduled(),
              life.started(),
              life.server(),
              clock.instant(),
              null,
              false);
    }

    void logXid(int code) {
      String gpu = uuid(gpus.keySet().iterator().next());
      xids.add(
          new XidRecord(
              "Xid",
              code,
              "",
              gpu,
              Xid.of(code).action().id(),
              1,
              Timestamps.format(clock.instant()),
              List.of(facts.qualifiedName()),
              1,
              "",
              0));
    }

    void loseGpu(int gpu) {
      faults.add(
          new GpuFault(
              "id",
              "Xid",
              79,
              "Reboot",
              uuid(gpu),
              gpu,
              "",
              "GPU " + gpu + " fell off the bus (XID 79). Reboot the node.",
              Timestamps.format(clock.instant()),
              "",
              List.of(new GpuFault.AffectedPod(facts.namespace(), facts.name(), facts.uid()))));
    }
  }

  private static final AgentConfig CONFIG = AgentConfig.of(GpuMonitoring.of(null));

  final String name;
  final List<XidRecord> xids = new ArrayList<>();
  int writes;

  private final ManualClock clock;
  private final MemoryJobStore store;
  private final List<Pod> pods = new ArrayList<>();
  private final List<GpuFault> faults = new ArrayList<>();
  private final double[] heatSeconds = new double[8];
  private Holders holders;
  private Meter meter;
  private JobRecorder recorder;
  private AccountWriter writer;

  JobNode(String name, ManualClock clock, MemoryJobStore store) {
    this.name = name;
    this.clock = clock;
    this.store = store;
    startAgent();
  }

  /** Starts a pod of namespace ml on the first free GPUs. {@code owner} is like Job/train@uid. */
  Pod start(String pod, String owner, int gpus) {
    String[] parts = owner.split("[/@]", -1);
    String uid = "uid-" + name + "-" + pods.size();
    Instant now = clock.instant();
    var started =
        new Pod(
            new PodFacts(uid, "ml", pod, Map.of(), parts[0], parts[1], false, List.of()),
            new PodLife(
                parts.length > 2 ? parts[2] : uid,
                now.minusSeconds(180),
                now,
                now.plusSeconds(5),
                parts[0].equals("Deployment"),
                null,
                null,
                false));
    IntStream.range(0, 8)
        .filter(gpu -> loadOf(gpu) == null)
        .limit(gpus)
        .forEach(gpu -> started.gpus.put(gpu, new Load()));
    pods.add(started);
    return started;
  }

  void startAgent() {
    holders = new Holders(false);
    LongSupplier nanos = () -> TimeUnit.MILLISECONDS.toNanos(clock.instant().toEpochMilli());
    meter = new Meter(name, nanos);
    recorder =
        new JobRecorder(
            name,
            facts ->
                pods.stream()
                    .filter(pod -> pod.facts.equals(facts))
                    .findFirst()
                    .map(pod -> pod.life),
            (namespace, job) -> store.read(namespace + "/" + job).isPresent());
    meter.recordPodsWith(recorder);
    writer =
        new AccountWriter(
            meter,
            () -> Optional.of(name),
            (id, account) -> {
              writes++;
              store.put(id, account);
            },
            clock,
            nanos,
            Duration.ofMinutes(13));
  }

  void stopAgent() {
    writer.close();
    writer = null;
  }

  boolean reports() {
    return writer != null;
  }

  NodeStatus report() {
    return new ReportBuilder()
        .set("mode", "Exclusive")
        .set("holders", holders.listed())
        .set("xids", xids)
        .build();
  }

  void poll() {
    if (writer == null) {
      return;
    }
    List<GpuState> cards = IntStream.range(0, 8).mapToObj(this::card).toList();
    List<Allocation> allocations = new ArrayList<>();
    List<JudgedProcess> processes = new ArrayList<>();
    for (Pod pod : pods) {
      pod.gpus.forEach(
          (index, load) -> {
            Gpu gpu = cards.get(index).gpu();
            allocations.add(
                new Allocation(
                    pod.facts,
                    "main",
                    new Grant.Share(
                        Device.whole(gpu.uuid()), Mode.EXCLUSIVE, 1, gpu.memoryBytes(), null),
                    pod.life.scheduled()));
            processes.add(
                process(gpu, load, new Owner.InPod(pod.facts, null, false), Verdict.ALLOWED));
            if (load.intruder) {
              processes.add(
                  process(gpu, load, new Owner.Host("secret-user", null, null), Verdict.ILLEGAL));
            }
          });
    }
    var view =
        new NodeView(clock.instant(), cards, processes, allocations, List.of(), List.of(), false);
    meter.count(
        view.time(),
        view,
        holders.advance(view, List.of(), Map.of()),
        new MeteredNode(Map.of(), false, faults),
        CONFIG);
    recorder.noteIncidents(faults, xids, cards);
    if (recorder.takeNews()) {
      writer.writeSoon();
    }
    writer.tick();
  }

  private static JudgedProcess process(Gpu gpu, Load load, Owner owner, Verdict verdict) {
    var process =
        new GpuProcess(
            1,
            Device.whole(gpu.uuid()),
            "C",
            (long) (load.gibibytes * (1L << 30)),
            new Utilization(load.utilization, 0, 0, 0),
            null);
    return new JudgedProcess(
        gpu,
        process,
        0,
        load.process,
        owner,
        null,
        new Judgement(verdict, Reason.GRANTED, ""),
        null);
  }

  private Load loadOf(int gpu) {
    return pods.stream()
        .map(pod -> pod.gpus.get(gpu))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private String uuid(int gpu) {
    return "GPU-" + name + "-" + gpu;
  }

  /** Heat comes as a counter, and the power brake as the flag of an older driver. */
  private GpuState card(int index) {
    Load load = requireNonNullElseGet(loadOf(index), Load::new);
    heatSeconds[index] += load.hot ? JobScene.POLL_SECONDS : 0;
    var telemetry =
        new Telemetry(
            Map.of(
                Figure.SM_CLOCK,
                load.megahertz * 1e6,
                Figure.SW_THERMAL_TIME,
                heatSeconds[index],
                Figure.THROTTLED_POWER_BRAKE,
                load.braked ? 1.0 : 0,
                Figure.THROTTLED_POWER_CAP,
                1.0),
            Map.of());
    return new GpuState(
        new Gpu(
            index,
            uuid(index),
            index,
            "",
            "nvidia",
            MODEL,
            "580",
            80L << 30,
            List.of(),
            Board.UNKNOWN),
        0,
        new Utilization(load.utilization, load.memoryActivity, 0, 0),
        50,
        load.watts,
        List.of(),
        true,
        true,
        new Vitals(0, 16, 16, 1, 700, 89, 0, 0, 0, 0, 0, false, false, Vitals.Fabric.NOT_SUPPORTED),
        Recovery.UNKNOWN,
        Double.NaN,
        telemetry);
  }
}
