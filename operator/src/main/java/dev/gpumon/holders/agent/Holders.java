package dev.gpumon.holders.agent;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Who holds each GPU, and what their own processes do with it. For one thread. */
public final class Holders {

  private final boolean standalone;
  private Map<String, GpuHolder> inherited = Map.of();
  private Map<String, IdleTracker> seats = Map.of();
  private Map<String, List<IdleTracker>> byHolder = Map.of();
  private List<Object> seatedFor = List.of();
  private List<IllegalProcess> findings = List.of();
  private List<GpuHolder> listed = List.of();

  /** Without Kubernetes no pod holds anything, which is not the same as not knowing who does. */
  public Holders(boolean standalone) {
    this.standalone = standalone;
  }

  /** Takes over from the node's last report, so that a restart re-dates nothing. */
  public void restore(NodeStatus report) {
    listed = requireNonNullElse(report.holders(), List.of());
    inherited =
        listed.stream().collect(toMap(GpuHolder::key, holder -> holder, (first, second) -> first));
    seats = Map.of();
    seatedFor = List.of();
  }

  /** For the report: the same list for as long as nothing has changed, or nothing is known. */
  public List<GpuHolder> listed() {
    return listed;
  }

  /**
   * Null while the grants are not known.
   *
   * @param activity of each MIG instance, for which the driver has no figure
   */
  public @Nullable List<ShareUsage> advance(
      NodeView view, List<IllegalProcess> current, Map<Device, Double> activity) {
    List<Allocation> allocations = standalone ? List.of() : view.allocations();
    if (allocations == null || (view.blind() && view.gpus().isEmpty())) {
      return null;
    }
    boolean changed = seat(view, allocations) || !current.equals(findings);
    findings = current;
    Set<String> doubtful = assign(view);
    List<ShareUsage> holdings = new ArrayList<>(seats.size());
    for (IdleTracker seat : seats.values()) {
      ShareUsage holding = measure(seat, view, activity, doubtful);
      changed |= seat.note(holding.utilization(), view.time());
      holdings.add(holding);
    }
    if (changed) {
      listed =
          seats.values().stream()
              .limit(NodeStatus.MAX_HOLDERS)
              .map(seat -> seat.describe(findings))
              .toList();
    }
    return holdings;
  }

  /** Returns whether the stakes may have changed. */
  private boolean seat(NodeView view, List<Allocation> allocations) {
    Map<String, JudgedProcess> ungranted = new HashMap<>();
    for (JudgedProcess each : view.processes()) {
      if (each.judgement().verdict() == Verdict.ALLOWED
          && each.judgement().reason() != Reason.GRANTED
          && !isGranted(each, allocations)) {
        Device device = each.process().device();
        ungranted.putIfAbsent(
            GpuHolder.key(GpuShare.who(each.owner()), device.uuid(), device.gpuInstance()), each);
      }
    }
    List<Gpu> gpus = view.gpus().stream().map(GpuState::gpu).toList();
    List<Object> inputs = List.of(allocations, gpus, ungranted.keySet());
    boolean same = inputs.equals(seatedFor);
    // An equal one replaces it too, so that the next poll's compares at once.
    seatedFor = inputs;
    if (same) {
      return false;
    }
    Map<String, IdleTracker> before = seats;
    seats = new LinkedHashMap<>();
    for (GpuShare stake : GpuShare.of(gpus, allocations, ungranted.values())) {
      IdleTracker seat =
          requireNonNullElseGet(
              before.get(stake.key()),
              () -> new IdleTracker(stake, inherited.get(stake.key()), view.time()));
      seat.stake = stake;
      seats.put(stake.key(), seat);
    }
    inherited = Map.of();
    byHolder =
        seats.values().stream().collect(groupingBy(seat -> GpuShare.who(seat.stake.owner())));
    return true;
  }

  private static boolean isGranted(JudgedProcess sighting, List<Allocation> allocations) {
    PodFacts pod = sighting.pod();
    return pod != null
        && allocations.stream()
            .anyMatch(
                each ->
                    each.pod().uid().equals(pod.uid())
                        && each.share().device().overlaps(sighting.process().device()));
  }

  /**
   * Gives each seat its holder's processes. Returns the GPUs that may have more of them than we
   * know.
   */
  private Set<String> assign(NodeView view) {
    seats.values().forEach(seat -> seat.processes.clear());
    Set<String> doubtful = new HashSet<>();
    boolean hidden =
        view.sources().stream()
            .anyMatch(source -> !source.up() && source.name().equals(Inspector.PROC));
    for (GpuState state : view.gpus()) {
      if (hidden || !state.listed()) {
        doubtful.add(state.gpu().uuid());
      }
    }
    for (JudgedProcess each : view.processes()) {
      Judgement judgement = each.judgement();
      if (judgement.illegal() || judgement.reason() == Reason.GRACE_PERIOD) {
        continue;
      }
      if (judgement.verdict() == Verdict.UNKNOWN) {
        doubtful.add(each.gpu().uuid());
        continue;
      }
      for (IdleTracker seat : byHolder.getOrDefault(GpuShare.who(each.owner()), List.of())) {
        if (seat.stake.device().overlaps(each.process().device())) {
          seat.processes.add(each.process());
        }
      }
    }
    return doubtful;
  }

  private static ShareUsage measure(
      IdleTracker seat, NodeView view, Map<Device, Double> activity, Set<String> doubtful) {
    double work = 0;
    double memory = 0;
    boolean throughMps = false;
    for (GpuProcess process : seat.processes) {
      work += work(process.utilization());
      memory += process.usedMemoryBytes() == null ? Double.NaN : (double) process.usedMemoryBytes();
      throughMps |= process.type().indexOf('M') >= 0;
    }
    if (work == 0 && doubtful.contains(seat.stake.device().uuid())) {
      return new ShareUsage(seat.stake, Double.NaN, Double.NaN);
    }
    // The driver may put the work of MPS clients down to their server.
    return new ShareUsage(
        seat.stake,
        Math.min(
            1,
            Double.isNaN(work) || (work == 0 && throughMps)
                ? ofDevice(seat, view, activity)
                : work),
        memory);
  }

  /** A device's figure is its holder's only while nobody else is on it, or while it is zero. */
  private static double ofDevice(IdleTracker seat, NodeView view, Map<Device, Double> activity) {
    Device device = GpuShare.instanceOf(seat.processes.get(0).device());
    GpuState card =
        view.gpus().stream()
            .filter(state -> state.gpu().uuid().equals(device.uuid()))
            .findFirst()
            .orElseThrow();
    double figure =
        device.gpuInstance() == null
            ? work(card.utilization())
            : activity.getOrDefault(device, Double.NaN);
    return figure == 0
            || card.processes().stream()
                    .filter(process -> process.device().overlaps(device))
                    .count()
                == seat.processes.size()
        ? figure
        : Double.NaN;
  }

  /** A job that only encodes or decodes video is at work too. */
  public static double work(Utilization engines) {
    double video = Math.max(engines.encoder(), engines.decoder());
    return video > engines.sm() ? video : engines.sm();
  }
}
