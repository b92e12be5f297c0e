package dev.gpumon.capacity;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The CPU and memory that the cluster's running pods take for each GPU, as medians. A free GPU is
 * stranded if its node cannot give it that much. Not thread-safe.
 */
final class TypicalPod {
  // By the GPU resource, how many pods take each amount.
  private final Map<String, NavigableMap<Long, Integer>> cpu = new HashMap<>();
  private final Map<String, NavigableMap<Long, Integer>> memory = new HashMap<>();

  void add(String resource, PodRequest request) {
    long gpus = Math.max(1, request.amount(resource));
    cpu.computeIfAbsent(resource, any -> new TreeMap<>())
        .merge(request.amount(PodRequest.CPU) / gpus, 1, Integer::sum);
    memory
        .computeIfAbsent(resource, any -> new TreeMap<>())
        .merge(request.amount(PodRequest.MEMORY) / gpus, 1, Integer::sum);
  }

  /** Where no pod has this resource yet, it asks for the GPUs alone. */
  PodRequest of(String resource, long gpus) {
    return PodRequest.of(
        resource, gpus, gpus * median(cpu.get(resource)), gpus * median(memory.get(resource)));
  }

  private static long median(@Nullable NavigableMap<Long, Integer> counts) {
    if (counts == null) {
      return 0;
    }
    int left = (counts.values().stream().mapToInt(count -> count).sum() + 1) / 2;
    for (Map.Entry<Long, Integer> each : counts.entrySet()) {
      left -= each.getValue();
      if (left <= 0) {
        return each.getKey();
      }
    }
    return 0;
  }
}
