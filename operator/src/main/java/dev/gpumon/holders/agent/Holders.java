package dev.gpumon.holders.agent;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Tracks who holds each GPU of the node and how much they use it. The agent's report, its metrics
 * and the ledger's meter take their holders from here. Not thread-safe.
 */
public final class Holders {
  private final boolean standalone;
  private Map<String, GpuHolder> restored = Map.of();
  private Map<String, IdleTracker> trackers = Map.of();
  private List<GpuHolder> reportEntries = List.of();

  /**
   * A {@code standalone} agent has no Kubernetes. It knows that no pod holds anything, and does not
   * wait for grants.
   */
  public Holders(boolean standalone) {
    this.standalone = standalone;
  }

  /** Continues from the node's last report, so that a restart changes none of the times in it. */
  public void restore(NodeStatus report) {
    reportEntries = requireNonNullElse(report.holders(), List.of());
    restored =
        reportEntries.stream()
            .collect(toMap(GpuHolder::key, holder -> holder, (first, second) -> first));
    trackers = Map.of();
  }

  /** The holders for the report. While the grants are not known, these are the last known ones. */
  public List<GpuHolder> listed() {
    return reportEntries;
  }

  /**
   * Takes the next poll, and returns each share with its use. Null while the grants are not known.
   *
   * @param migActivity how busy dcgm-exporter finds each MIG instance, for cards without GPM
   */
  public @Nullable List<ShareUsage> advance(
      NodeView view, List<IllegalProcess> findings, Map<Device, Double> migActivity) {
    List<Allocation> allocations = standalone ? List.of() : view.allocations();
    if (allocations == null || (view.blind() && view.gpus().isEmpty())) {
      return null;
    }
    List<Gpu> gpus = view.gpus().stream().map(GpuState::gpu).toList();
    var measurer = new ShareMeasurer(view, migActivity);
    List<ShareUsage> usages =
        GpuShare.of(gpus, allocations, ungranted(view, allocations)).stream()
            .map(measurer::measure)
            .toList();
    return track(usages, findings, view.time());
  }

  /** Returns the usages with their pauses. */
  private List<ShareUsage> track(
      List<ShareUsage> usages, List<IllegalProcess> findings, Instant now) {
    Map<String, IdleTracker> before = trackers;
    trackers = new HashMap<>();
    List<GpuHolder> entries = new ArrayList<>();
    List<ShareUsage> tracked = new ArrayList<>();
    for (ShareUsage usage : usages) {
      String key = usage.gpuShare().key();
      IdleTracker tracker =
          requireNonNullElseGet(before.get(key), () -> new IdleTracker(restored.get(key), now));
      tracker.record(usage.utilization(), now);
      trackers.put(key, tracker);
      tracked.add(usage.during(tracker.pause()));
      if (entries.size() < NodeStatus.MAX_HOLDERS) {
        entries.add(tracker.reportEntry(usage.gpuShare(), findings));
      }
    }
    reportEntries = List.copyOf(entries);
    restored = Map.of();
    return tracked;
  }

  /** The allowed processes that no allocation covers, one for each holder and device. */
  private static Collection<JudgedProcess> ungranted(NodeView view, List<Allocation> allocations) {
    Map<String, JudgedProcess> byKey = new HashMap<>();
    for (JudgedProcess each : view.processes()) {
      if (each.judgement().verdict() == Verdict.ALLOWED
          && each.judgement().reason() != Reason.GRANTED
          && !isGranted(each, allocations)) {
        Device device = each.process().device();
        byKey.putIfAbsent(
            GpuHolder.key(GpuShare.holderId(each.owner()), device.uuid(), device.gpuInstance()),
            each);
      }
    }
    return byKey.values();
  }

  private static boolean isGranted(JudgedProcess judged, List<Allocation> allocations) {
    PodFacts pod = judged.pod();
    return pod != null
        && allocations.stream()
            .anyMatch(
                each ->
                    each.pod().uid().equals(pod.uid())
                        && each.share().device().overlaps(judged.process().device()));
  }
}
