package dev.gpumon.holders.agent;

import dev.gpumon.node.Inspector;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Works out, for one poll, how much each holder's own processes use its share. Illegal processes do
 * not count.
 */
final class ShareMeasurer {
  private final NodeView view;
  private final Map<Device, Double> migActivity;
  private final Map<String, List<GpuProcess>> processesByHolder = new HashMap<>();

  /** The UUIDs of the GPUs on which a holder may have more processes than we know. */
  private final Set<String> incompleteGpus = new HashSet<>();

  ShareMeasurer(NodeView view, Map<Device, Double> migActivity) {
    this.view = view;
    this.migActivity = migActivity;
    boolean processesHidden =
        view.sources().stream()
            .anyMatch(source -> !source.up() && source.name().equals(Inspector.PROC));
    for (GpuState state : view.gpus()) {
      if (processesHidden || !state.listed()) {
        incompleteGpus.add(state.gpu().uuid());
      }
    }
    view.processes().forEach(this::add);
  }

  private void add(JudgedProcess judged) {
    Judgement judgement = judged.judgement();
    if (judgement.illegal() || judgement.reason() == Reason.GRACE_PERIOD) {
      return;
    }
    if (judgement.verdict() == Verdict.UNKNOWN) {
      incompleteGpus.add(judged.gpu().uuid());
    } else {
      processesByHolder
          .computeIfAbsent(GpuShare.holderId(judged.owner()), id -> new ArrayList<>())
          .add(judged.process());
    }
  }

  ShareUsage measure(GpuShare share) {
    List<GpuProcess> processes =
        processesByHolder.getOrDefault(GpuShare.holderId(share.owner()), List.of()).stream()
            .filter(process -> share.device().overlaps(process.device()))
            .toList();
    double work = 0;
    double memory = 0;
    boolean throughMps = false;
    for (GpuProcess process : processes) {
      work += process.utilization().work();
      memory += process.usedMemoryBytes() == null ? Double.NaN : (double) process.usedMemoryBytes();
      throughMps |= process.type().indexOf('M') >= 0;
    }
    if (work == 0 && incompleteGpus.contains(share.device().uuid())) {
      return new ShareUsage(share, Double.NaN, Double.NaN);
    }
    // The driver may count the work of MPS clients for their server.
    if (Double.isNaN(work) || (work == 0 && throughMps)) {
      work = workOfDevice(processes);
    }
    return new ShareUsage(share, Math.min(1, work), memory);
  }

  /**
   * The figure of a whole device counts for a holder only if it is zero, or nobody else is on the
   * device.
   */
  private double workOfDevice(List<GpuProcess> ofHolder) {
    Device device = GpuShare.instanceOf(ofHolder.get(0).device());
    GpuState card =
        view.gpus().stream()
            .filter(state -> state.gpu().uuid().equals(device.uuid()))
            .findFirst()
            .orElseThrow();
    Integer instance = device.gpuInstance();
    double work =
        instance == null
            ? card.utilization().work()
            : card.telemetry().ofInstance(instance, Figure.ENGINE_ACTIVE);
    if (Double.isNaN(work)) {
      work = migActivity.getOrDefault(device, Double.NaN);
    }
    long onDevice =
        card.processes().stream().filter(process -> process.device().overlaps(device)).count();
    return work == 0 || onDevice == ofHolder.size() ? work : Double.NaN;
  }
}
