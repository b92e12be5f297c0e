package dev.gpumon.e2e.standin;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.app.agent.AgentMetrics;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.health.Xid;
import dev.gpumon.health.agent.Health;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.ShareUsage;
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
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Judge;
import dev.gpumon.verdict.Mode;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Policy;
import io.prometheus.client.Collector;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A made-up node, whose series come from the agent's own metrics code and go into a Prometheus. */
public final class FleetNode {
  public static final long GIB = 1L << 30;

  private static final AgentConfig CONFIG = AgentConfig.of(GpuMonitoring.of(null));

  private static final Vitals LIMITS =
      new Vitals(0, 16, 16, 1, 400, 89, 0, 0, 0, 0, 0, false, false, Vitals.Fabric.NOT_SUPPORTED);

  private final String name;
  private final String pool;
  private final List<GpuState> gpus = new ArrayList<>();
  private final List<JudgedProcess> processes = new ArrayList<>();
  private final List<Allocation> allocations = new ArrayList<>();

  private final Map<HealthSpec.Check, List<CheckOutcome>> checks =
      new EnumMap<>(HealthSpec.Check.class);
  private final List<XidRecord> xids = new ArrayList<>();
  private final List<GpuFault> faults = new ArrayList<>();
  private Predicate<String> wanted = metric -> true;

  public FleetNode(String name, String pool) {
    this.name = name;
    this.pool = pool;
  }

  public String uuid(int gpu) {
    return gpus.get(gpu).gpu().uuid();
  }

  /**
   * One with 80 GiB. Its other engines run at a half, a quarter and an eighth of its utilization,
   * which is NaN under MIG.
   */
  public FleetNode gpu(String uuid, double utilization, int usedGib, double celsius, double watts) {
    boolean amd = uuid.startsWith("AMD");
    var gpu =
        new Gpu(
            gpus.size(),
            uuid,
            null,
            "",
            amd ? "amd" : "nvidia",
            amd ? "MI300X" : "A100",
            amd ? "6.8" : "580.65",
            80 * GIB,
            Double.isNaN(utilization)
                ? List.of(new Gpu.MigInstance(null, 1, 0, 20 * GIB, Double.NaN))
                : List.of(),
            Board.UNKNOWN);
    gpus.add(
        new GpuState(
            gpu,
            (double) usedGib * GIB,
            engines(utilization),
            celsius,
            watts,
            List.of(),
            true,
            !amd && !Double.isNaN(utilization),
            amd ? Vitals.UNKNOWN : LIMITS,
            Recovery.UNKNOWN,
            Double.NaN,
            Telemetry.NONE));
    return this;
  }

  /** Gives the last GPU these figures. A counter rises by its value every second. */
  public FleetNode telemetry(Telemetry figures) {
    GpuState last = gpus.remove(gpus.size() - 1);
    gpus.add(
        new GpuState(
            last.gpu(),
            last.usedMemoryBytes(),
            last.utilization(),
            last.celsius(),
            last.watts(),
            last.processes(),
            last.listed(),
            last.perProcessUtilization(),
            last.vitals(),
            last.recovery(),
            /* joules= */ last.watts(),
            figures));
    return this;
  }

  /** A pod of Job ml/train with a share of a device, and one process on it. */
  public FleetNode pod(
      String pod,
      Device device,
      double fraction,
      @Nullable Double compute,
      int usedGib,
      double utilization) {
    var share =
        new Grant.Share(
            device,
            fraction == 1 ? Mode.EXCLUSIVE : Mode.SHARE,
            fraction,
            (long) (fraction * 80 * GIB),
            compute);
    var container =
        new PodFacts.Container(
            "main", false, PodFacts.VisibleDevices.UNSET, new Grant.Held(List.of(share), true));
    var facts = new PodFacts(pod, "ml", pod, Map.of(), "Job", "train", false, List.of(container));
    allocations.add(new Allocation(facts, "main", share, null));
    return process(new Owner.InPod(facts, container, false), device, usedGib, utilization);
  }

  public FleetNode process(Owner owner, Device device, int usedGib, double utilization) {
    Gpu gpu =
        gpus.stream()
            .map(GpuState::gpu)
            .filter(each -> each.uuid().equals(device.uuid()))
            .findFirst()
            .orElseThrow();
    var process =
        new GpuProcess(
            100 + processes.size(), device, "C", usedGib * GIB, engines(utilization), null);
    processes.add(
        new JudgedProcess(
            gpu,
            process,
            0,
            "python",
            owner,
            null,
            Judge.judge(owner, device, new Policy(List.of(), false, null), Instant.EPOCH),
            null));
    return this;
  }

  public FleetNode check(HealthSpec.Check check, CheckOutcome... outcomes) {
    checks.put(check, List.of(outcomes));
    return this;
  }

  public FleetNode xid(int gpu, int code, Instant time, String pod) {
    xids.add(
        new XidRecord(
            "Xid",
            code,
            "0000:1a:00.0",
            uuid(gpu),
            Xid.of(code).action().id(),
            2,
            Timestamps.format(time),
            List.of(pod),
            1,
            "",
            0));
    return this;
  }

  public FleetNode fault(int gpu, String cause, Xid.Action action, String message) {
    faults.add(
        new GpuFault(
            cause, cause, null, action.id(), uuid(gpu), gpu, "", message, "", "", List.of()));
    return this;
  }

  /** As scraped from one agent pod over this time. Its counters start at zero. */
  public void write(Prometheus prometheus, String instance, Instant from, Instant to) {
    write(prometheus, "agent", instance, from, to);
  }

  public void write(Prometheus prometheus, String job, String instance, Instant from, Instant to) {
    for (Collector.MetricFamilySamples.Sample sample : afterOneSecond(to)) {
      if (!wanted.test(sample.name)) {
        continue;
      }
      Map<String, String> labels =
          new HashMap<>(
              Map.of(
                  "job",
                  job,
                  "instance",
                  name + instance,
                  "namespace",
                  "gpumon",
                  "pod",
                  "agent" + instance));
      IntStream.range(0, sample.labelNames.size())
          .forEach(i -> labels.put(sample.labelNames.get(i), sample.labelValues.get(i)));
      boolean rises = sample.name.matches(".*_(seconds|joules|replays)_total");
      prometheus.write(
          sample.name,
          labels,
          from,
          to,
          second ->
              rises ? sample.value * (double) (second - from.getEpochSecond()) : sample.value);
    }
  }

  /** Leaves out the metrics whose names do not match. */
  public FleetNode only(String regex) {
    wanted = Pattern.compile(regex).asMatchPredicate();
    return this;
  }

  private List<Collector.MetricFamilySamples.Sample> afterOneSecond(Instant time) {
    var nanos = new AtomicLong();
    var metrics = new AgentMetrics(name, nanos::get);
    // The node has been like this for a while, so a holder that does no work is idle by now.
    var holders = new Holders(false);
    var unusedEarlier =
        holders.advance(viewAt(time.minus(Duration.ofMinutes(5))), List.of(), Map.of());
    NodeView view = viewAt(time);
    List<ShareUsage> holdings = holders.advance(view, List.of(), Map.of());
    metrics.pages.show(view, holdings);
    metrics.show(
        view, new Health.State(checks, xids, false, faults, HardwareHistory.NONE, null), pool);
    for (int poll = 0; poll < 2; poll++) {
      metrics.meter.count(time, view, holdings, MeteredNode.PLAIN, CONFIG);
      nanos.addAndGet(1_000_000_000);
    }
    // A counter's first scrape is zero.
    var unused = metrics.collect();
    return metrics.collect().stream().flatMap(family -> family.samples.stream()).toList();
  }

  private NodeView viewAt(Instant time) {
    return new NodeView(
        time,
        gpus,
        processes,
        allocations,
        List.of(),
        List.of(new SourceState("nvml", null)),
        false);
  }

  private static Utilization engines(double sm) {
    return new Utilization(sm, sm / 2, sm / 4, sm / 8);
  }
}
