package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Instant;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * Utilization over time, in a bounded number of slots. A slot is a minute times a power of two, and
 * starts at a multiple of its length. So any two timelines can be added without splitting a slot.
 */
public record Timeline(
    @JsonPropertyDescription("When the first slot starts, in seconds from 1970.") long start,
    @JsonPropertyDescription("The length of a slot, in seconds.") long step,
    @JsonPropertyDescription("For each slot, the GPU seconds whose use was measured.")
        List<Double> measured,
    @JsonPropertyDescription("For each slot, the part of those that was used.") List<Double> used) {

  public static final Timeline EMPTY = new Timeline(0, 0, List.of(), List.of());

  private static final int MAX_SLOTS = 48;
  private static final long MINUTE = 60;

  public static Timeline of(Instant time, Mean utilization) {
    long second = time.getEpochSecond();
    return new Timeline(
        second - second % MINUTE,
        MINUTE,
        List.of(utilization.seconds()),
        List.of(utilization.sum()));
  }

  public Timeline plus(Timeline other) {
    if (measured.isEmpty() || other.measured.isEmpty()) {
      return measured.isEmpty() ? other : this;
    }
    long first = Math.min(start, other.start);
    long last = Math.max(end(), other.end()) - 1;
    long wider = Math.max(step, other.step);
    while (last / wider - first / wider >= MAX_SLOTS) {
      wider *= 2;
    }
    long aligned = first - first % wider;
    double[] allMeasured = new double[(int) ((last - aligned) / wider) + 1];
    double[] allUsed = new double[allMeasured.length];
    for (Timeline part : List.of(this, other)) {
      for (int slot = 0; slot < part.measured.size(); slot++) {
        int into = (int) ((part.start + slot * part.step - aligned) / wider);
        allMeasured[into] += part.measured.get(slot);
        allUsed[into] += part.used.get(slot);
      }
    }
    return new Timeline(
        aligned,
        wider,
        DoubleStream.of(allMeasured).boxed().toList(),
        DoubleStream.of(allUsed).boxed().toList());
  }

  public Timeline rounded() {
    return new Timeline(
        start,
        step,
        measured.stream().map(Mean::tenths).toList(),
        used.stream().map(Mean::tenths).toList());
  }

  /** When the last slot ends, in seconds from 1970. */
  public long end() {
    return start + step * measured.size();
  }

  /** For each slot the utilization from 0 to 1, or NaN where nothing was measured. */
  public double[] utilization() {
    return IntStream.range(0, measured.size())
        .mapToDouble(slot -> used.get(slot) / measured.get(slot))
        .toArray();
  }

  /** Whether it can be added to another. A broken node may have written it. */
  public boolean wellFormed() {
    if (measured.isEmpty()) {
      return true;
    }
    boolean inRange = start >= 0 && start < 1L << 40 && step >= MINUTE && step < 1L << 40;
    return inRange && measured.size() == used.size() && measured.size() <= MAX_SLOTS;
  }
}
