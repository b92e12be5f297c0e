package dev.gpumon.capacity;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CapacityTest extends MadeUpCluster {
  @Test
  void everyGpuIsHeldFreeStrandedOrUnavailable() {
    fragment();
    node("gpu-50", "{status: {allocatable: {nvidia.com/gpu: 6}}}");
    ClusterRoom room = room();
    Function<String, List<PodRequest>> shapes =
        resource -> Stream.of(1, 8).map(gpus -> Capacity.typicalPod(room, resource, gpus)).toList();

    // A typical pod takes 8 cores for each GPU, so gpu-31's 20 cores serve two of its GPUs.
    assertThat(
            Capacity.of(
                room, new Capacity.Question("", Set.of(), (card, resource) -> true, shapes)))
        .containsExactly(
            new Capacity(
                new Capacity.Key("H100", "", "nvidia.com/gpu"),
                56,
                24,
                3,
                16,
                6,
                10,
                List.of(16L, 0L)));
  }

  @ParameterizedTest
  @CsvSource({
    "NVIDIA-H100-80GB-HBM3, nvidia.com/mig-1g.10gb, H100 1g.10gb",
    "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb, nvidia.com/gpu, A100 1g.5gb",
    "Tesla-T4-SHARED, nvidia.com/gpu, T4 shared",
    "AMD_Instinct_MI300X_OAM, amd.com/gpu, MI300X",
    "nvidia-l4, nvidia.com/gpu, l4"
  })
  void aModelIsNamedByWhatAPodGets(String label, String resource, String name) {
    assertThat(GpuModels.shortName(label, resource)).isEqualTo(name);
  }

  /**
   * Each pod of Alibaba's openb trace goes to the first node that has room, and we count what is
   * left.
   */
  @ParameterizedTest
  @CsvSource({
    "default,   6000, 6000, none,           768, 739 583 367 131 63",
    "default,   9000, 6939, openb-pod-6855, 34,  0 0 0 0 0",
    "gpuspec33, 9000, 6915, openb-pod-1639, 50,  0 0 0 0 0"
  })
  void theOpenbTracePacksAsComputedElsewhere(
      String list, int limit, int placed, String firstToWait, long free, String fits)
      throws IOException {
    List<List<String>> machines = rows("openb_node_list_gpu_node.csv");
    long[][] left = new long[machines.size()][];
    for (List<String> row : machines) {
      String amounts =
          "{nvidia.com/gpu: %s, cpu: %sm, memory: %sMi, pods: 1000}"
              .formatted(row.get(3), row.get(1), row.get(2));
      left[nodes.size()] = row.subList(1, 4).stream().mapToLong(Long::parseLong).toArray();
      node(
          row.get(0),
          "{metadata: {labels: {nvidia.com/gpu.product: %s}}, status: {capacity: %s, allocatable: %2$s}}"
              .formatted(row.get(4), amounts));
    }
    List<String> unplaced = new ArrayList<>();
    for (List<String> row :
        rows("openb_pod_list_" + list + ".csv").stream().limit(limit).toList()) {
      long[] need = row.subList(1, 4).stream().mapToLong(Long::parseLong).toArray();
      List<String> models = List.of(row.get(5).split("\\|", -1));
      OptionalInt node =
          IntStream.range(0, left.length)
              .filter(
                  each ->
                      left[each][0] >= need[0]
                          && left[each][1] >= need[1]
                          && left[each][2] >= need[2])
              .filter(each -> row.get(5).isEmpty() || models.contains(machines.get(each).get(4)))
              .findFirst();
      String requests =
          "cpu: %dm, memory: %dMi, nvidia.com/gpu: %d".formatted(need[0], need[1], need[2]);
      if (node.isPresent()) {
        Arrays.setAll(left[node.getAsInt()], each -> left[node.getAsInt()][each] - need[each]);
        running(machines.get(node.getAsInt()).get(0), "openb/" + row.get(0), requests);
      } else {
        unplaced.add(row.get(0));
        String term =
            "{matchExpressions: [{key: nvidia.com/gpu.product, operator: %s}]}"
                .formatted(row.get(5).isEmpty() ? "Exists" : "In, values: " + models);
        pod(
            "openb/" + row.get(0),
            requests,
            "{spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
                + " {nodeSelectorTerms: ["
                + term
                + "]}}}}}");
      }
    }
    List<PodRequest> shapes =
        Stream.of(
                new long[] {1, 4, 16},
                new long[] {1, 16, 64},
                new long[] {2, 16, 64},
                new long[] {4, 32, 128},
                new long[] {8, 64, 256})
            .map(
                shape -> PodRequest.of("nvidia.com/gpu", shape[0], 1000 * shape[1], shape[2] << 30))
            .toList();
    Capacity all =
        Capacity.of(
                room(),
                new Capacity.Question("", Set.of(), (card, resource) -> true, resource -> shapes))
            .stream()
            .reduce(Capacity::plus)
            .orElseThrow();

    assertThat(pods.size() - unplaced.size()).isEqualTo(placed);
    assertThat(unplaced.stream().findFirst().orElse("none")).isEqualTo(firstToWait);
    assertThat(all.free() + all.stranded()).isEqualTo(free);
    assertThat(all.fits().stream().map(String::valueOf).collect(joining(" "))).isEqualTo(fits);
    assertThat(waits(Audience.ADMINISTRATOR))
        .extracting(GpuWait::reason)
        .doesNotContain("Fits", "PartlyFits", "NotJudged");
  }

  private static List<List<String>> rows(String file) throws IOException {
    return Files.readAllLines(Reference.file("data/traces/" + file)).stream()
        .skip(1)
        .map(line -> List.of(line.split(",", -1)))
        .toList();
  }
}
