package dev.gpumon.capacity.operator;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.capacity.Capacity;
import dev.gpumon.capacity.ClusterRoom;
import dev.gpumon.capacity.Explanation;
import dev.gpumon.capacity.GpuModels;
import dev.gpumon.capacity.WaitReason;
import dev.gpumon.reconcile.PartReport.Sample;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Makes the operator's series of free and stranded GPUs, and of the pods that wait. Pure. */
final class CapacityMetrics {
  private CapacityMetrics() {}

  static List<Sample> of(
      ClusterRoom room, List<Explanation> waits, Set<String> extraResources, Instant now) {
    List<Sample> samples = new ArrayList<>();
    // Every model has its series, so that a chart shows when nothing waits.
    Map<String, List<Explanation>> waitsByModel =
        new TreeMap<>(Map.of(GpuModels.ANY, new ArrayList<>()));
    Capacity.of(
            room,
            new Capacity.Question(
                "", extraResources, (card, resource) -> true, resource -> List.of()))
        .stream()
        .collect(toMap(row -> row.key().model(), row -> row, Capacity::plus, TreeMap::new))
        .forEach(
            (model, row) -> {
              waitsByModel.put(model, new ArrayList<>());
              new TreeMap<>(
                      Map.of(
                          "working",
                          row.held() - row.idle(),
                          "idle",
                          row.idle(),
                          "free",
                          row.free(),
                          "stranded",
                          row.stranded(),
                          "unavailable",
                          row.unavailable()))
                  .forEach(
                      (state, gpus) ->
                          samples.add(
                              new Sample(Metric.CAPACITY, List.of(model, state), (double) gpus)));
            });
    waits.stream()
        .filter(Explanation::needsGpus)
        .forEach(
            wait ->
                waitsByModel
                    .computeIfAbsent(wait.text().subject().model(), model -> new ArrayList<>())
                    .add(wait));
    waitsByModel.forEach((model, own) -> samples.addAll(ofWaits(List.of(model), own, now)));
    return samples;
  }

  /** A request that no node could meet is no need for more of these GPUs. */
  private static List<Sample> ofWaits(List<String> model, List<Explanation> waits, Instant now) {
    return List.of(
        new Sample(
            Metric.WAITING,
            model,
            waits.stream()
                .filter(wait -> wait.reason() != WaitReason.TooLarge)
                .mapToDouble(wait -> (double) wait.pods().gpus())
                .sum()),
        new Sample(
            Metric.WAITING_PODS, model, waits.stream().mapToInt(wait -> wait.pods().count()).sum()),
        new Sample(
            Metric.WAITING_BEHIND_IDLE,
            model,
            waits.stream()
                .filter(wait -> wait.remedy() != null)
                .mapToInt(wait -> wait.pods().count())
                .sum()),
        new Sample(
            Metric.LONGEST_WAIT,
            model,
            (double)
                waits.stream()
                    .mapToLong(
                        wait -> Duration.between(wait.pods().identity().since(), now).toSeconds())
                    .reduce(0, Math::max)));
  }
}
