package dev.gpumon.jobs.agent;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.base.Text;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.agent.PodRecorder;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.verdict.Device;
import org.jspecify.annotations.Nullable;

/** Reads, from one poll, what a pod did with one of its GPUs. Pure. */
record CardSample(PodRecorder.HeldCard held, PodRecorder.Stretch stretch, Telemetry before) {
  /** Names the GPU or MIG instance within its pod. */
  String key() {
    return held.card().gpu().uuid() + "/" + instance();
  }

  private @Nullable Integer instance() {
    return held.usage() == null ? null : held.usage().gpuShare().device().gpuInstance();
  }

  boolean isMeasured() {
    return !Double.isNaN(held.used());
  }

  boolean works() {
    return isMeasured() && held.usage() != null && held.usage().pause() == null;
  }

  /**
   * Whether it is busy at almost no power, and moves no data. That is how a GPU looks that waits in
   * a collective. Power is the whole card's, so only a whole card can be judged.
   */
  boolean spins() {
    double little = Threshold.STALL_ACTIVITY.value();
    boolean busyAtLowPower =
        hasWholeCard()
            && held.used() >= Threshold.STALL_UTILIZATION.value()
            && held.watts() > 0
            && power() <= Threshold.STALL_POWER.value();
    // These two are NaN on a card that does not measure them.
    boolean active =
        figure(Figure.TENSOR_ACTIVE) > little
            || figure(Figure.NVLINK_TX) > Threshold.STALL_LINK_BYTES.value();
    return busyAtLowPower && !active && held.card().utilization().memoryCopy() <= little;
  }

  /** The card's power as a part of its limit, or NaN. */
  double power() {
    return held.watts() / held.card().vitals().powerLimitWatts();
  }

  private boolean hasWholeCard() {
    return held.share() > 0.999 && instance() == null;
  }

  HeldGpu toGpu() {
    double seconds = stretch.seconds();
    double gpuSeconds = held.share() * seconds;
    double workSeconds = works() ? seconds : 0;
    var activity =
        new GpuUse.Activity(
            Mean.of(held.used() / held.share(), gpuSeconds),
            Mean.of(ownFigure(Figure.SM_ACTIVE), gpuSeconds),
            Mean.of(ownFigure(Figure.TENSOR_ACTIVE), gpuSeconds),
            Mean.of(megahertz(), workSeconds));
    ShareUsage usage = held.usage();
    GpuUse.Memory memory =
        usage == null || Double.isNaN(usage.usedMemoryBytes())
            ? null
            : new GpuUse.Memory((long) usage.usedMemoryBytes(), usage.gpuShare().memoryBytes());
    Gpu gpu = held.card().gpu();
    return new HeldGpu(
        gpu.index(),
        instance(),
        Text.printable(gpu.model(), 100),
        new GpuUse(
            seconds,
            gpuSeconds,
            workSeconds,
            held.watts() * gpuSeconds,
            activity,
            memory,
            hindrance()),
        /* recent= */ null);
  }

  private GpuUse.@Nullable Hindrance hindrance() {
    double heat =
        Math.max(
            slowed(Figure.SW_THERMAL_TIME, Figure.THROTTLED_SW_THERMAL),
            slowed(Figure.HW_THERMAL_TIME, Figure.THROTTLED_HW_THERMAL));
    double brake = slowed(Figure.POWER_BRAKE_TIME, Figure.THROTTLED_POWER_BRAKE);
    double intruder = hasIntruder() ? stretch.seconds() : 0;
    return heat + brake + intruder == 0
        ? null
        : new GpuUse.Hindrance(heat, brake, Mean.of(megahertz(), Math.max(heat, brake)), intruder);
  }

  /** The rise of the driver's counter. An older driver has only a flag for this moment. */
  private double slowed(Figure counter, Figure flag) {
    if (!works()) {
      return 0;
    }
    double rise = figure(counter) - before.card().getOrDefault(counter, Double.NaN);
    if (Double.isNaN(rise)) {
      return figure(flag) > 0 ? stretch.seconds() : 0;
    }
    return Math.max(0, rise);
  }

  private boolean hasIntruder() {
    ShareUsage usage = held.usage();
    return usage != null
        && stretch.view().processes().stream()
            .filter(
                each ->
                    each.judgement().illegal()
                        && usage.gpuShare().device().overlaps(each.process().device()))
            .anyMatch(each -> each.pod() == null || !each.pod().uid().equals(held.pod().uid()));
  }

  private double megahertz() {
    return figure(Figure.SM_CLOCK) / 1e6;
  }

  /** A figure of a card that is shared would tell of other pods' work. */
  private double ownFigure(Figure figure) {
    Integer instance = instance();
    if (instance != null) {
      double size =
          held.card().gpu().fractionOf(new Device(held.card().gpu().uuid(), instance, null));
      return held.share() > size - 0.001
          ? held.card().telemetry().ofInstance(instance, figure)
          : Double.NaN;
    }
    return hasWholeCard() ? figure(figure) : Double.NaN;
  }

  private double figure(Figure figure) {
    return held.card().telemetry().card().getOrDefault(figure, Double.NaN);
  }
}
