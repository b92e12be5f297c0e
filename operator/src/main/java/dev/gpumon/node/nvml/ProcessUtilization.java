package dev.gpumon.node.nvml;

import com.sun.jna.Memory;
import dev.gpumon.node.gpu.Utilization;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** Reads how busy each process has kept a GPU since the last poll. Not thread-safe. */
final class ProcessUtilization {
  /**
   * Where a call puts the parts of an entry. The figures for SM, memory, encoder and decoder follow
   * one another from {@code sm}.
   */
  private record Entry(int size, int pid, int time, int sm) {}

  private static final Entry SAMPLE =
      new Entry(
          NvmlLayout.SAMPLE_SIZE,
          NvmlLayout.SAMPLE_PID,
          NvmlLayout.SAMPLE_TIME,
          NvmlLayout.SAMPLE_SM);
  private static final Entry INFO =
      new Entry(
          NvmlLayout.INFO_SIZE, NvmlLayout.INFO_PID, NvmlLayout.INFO_TIME, NvmlLayout.INFO_SM);

  private final Map<String, Long> lastSampleTime = new HashMap<>();
  private int capacity = 256;
  private Memory buffer = new Memory((long) capacity * INFO.size());

  /** By PID, for the processes that did any work. Empty if the GPU does not say, as with MIG. */
  Optional<Map<Integer, Utilization>> read(NvmlDevice card, String uuid) {
    long since = lastSampleTime.getOrDefault(uuid, 0L);
    Entry entry = SAMPLE;
    int code = askForSamples(card, since);
    int count = card.out.getInt(0);
    // Some Blackwell cards answer only the newer call.
    if (NvmlException.isRefusal(code)) {
      entry = INFO;
      code = askForInfo(card, since);
      count = card.out.getInt(NvmlLayout.INFOS_COUNT);
    }
    if (code == NvmlException.NOT_FOUND) {
      return Optional.of(Map.of());
    }
    return code == 0
        ? Optional.of(means(entry, Math.min(capacity, count), uuid))
        : Optional.empty();
  }

  private int askForSamples(NvmlDevice card, long since) {
    int code;
    do {
      card.out.setInt(0, capacity);
      code = card.call("nvmlDeviceGetProcessUtilization", buffer, card.out, since);
    } while (code == NvmlException.INSUFFICIENT_SIZE && grow());
    return code;
  }

  private int askForInfo(NvmlDevice card, long since) {
    int code;
    do {
      card.out.setInt(0, NvmlLayout.INFOS_VERSION);
      card.out.setInt(NvmlLayout.INFOS_COUNT, capacity);
      card.out.setLong(NvmlLayout.INFOS_SINCE, since);
      card.out.setPointer(NvmlLayout.INFOS_ENTRIES, buffer);
      // An entry that the driver counts and does not write must not keep an earlier GPU's sample.
      buffer.clear();
      code = card.call("nvmlDeviceGetProcessesUtilizationInfo", card.out);
    } while (code == NvmlException.INSUFFICIENT_SIZE && grow());
    return code;
  }

  /** A process may have several samples, and its last one does not stand for the whole time. */
  private Map<Integer, Utilization> means(Entry entry, int count, String uuid) {
    Map<Integer, List<Utilization>> samples = new HashMap<>();
    for (int at = 0; at < count * entry.size(); at += entry.size()) {
      int pid = buffer.getInt(at + entry.pid());
      int sm = at + entry.sm();
      var sample = new Utilization(percent(sm), percent(sm + 4), percent(sm + 8), percent(sm + 12));
      double sum = sample.sm() + sample.memoryCopy() + sample.encoder() + sample.decoder();
      // Drivers return nonsense entries now and then; their times must not count as the newest.
      if (pid > 0 && !Double.isNaN(sum)) {
        samples.computeIfAbsent(pid, unused -> new ArrayList<>()).add(sample);
        lastSampleTime.merge(uuid, buffer.getLong(at + entry.time()), Math::max);
      }
    }
    Map<Integer, Utilization> means = new HashMap<>();
    samples.forEach((pid, all) -> means.put(pid, all.size() == 1 ? all.get(0) : mean(all)));
    return means;
  }

  private static Utilization mean(List<Utilization> samples) {
    return new Utilization(
        mean(samples, Utilization::sm),
        mean(samples, Utilization::memoryCopy),
        mean(samples, Utilization::encoder),
        mean(samples, Utilization::decoder));
  }

  private static double mean(List<Utilization> samples, ToDoubleFunction<Utilization> engine) {
    return samples.stream().mapToDouble(engine).average().orElseThrow();
  }

  private double percent(int at) {
    int value = buffer.getInt(at);
    return value >= 0 && value <= 100 ? value / 100.0 : Double.NaN;
  }

  private boolean grow() {
    if (capacity >= ProcessLists.MAX_PROCESSES) {
      return false;
    }
    capacity *= 2;
    buffer.close();
    buffer = new Memory((long) capacity * INFO.size());
    return true;
  }
}
