package dev.gpumon.api;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Which nodes should run an agent.
 *
 * @param selector the user's; when empty, any of the usual GPU labels will do
 */
public record GpuNodes(Map<String, String> selector) implements Predicate<Map<String, String>> {

  /** A label that marks a GPU node, unless it has the value {@code denial}. */
  public record Marker(String key, String denial) {}

  public static final List<Marker> MARKERS =
      List.of(
          new Marker("nvidia.com/gpu.present", "false"),
          new Marker("nvidia.com/gpu.count", "0"),
          new Marker("cloud.google.com/gke-accelerator", "none"),
          new Marker("feature.node.kubernetes.io/amd-gpu", "false"),
          new Marker("amd.com/gpu.device-id", "none"));

  /** Takes the selector as written, checked or not. */
  public static GpuNodes of(@Nullable GpuMonitoringSpec spec) {
    return new GpuNodes(
        requireNonNullElse(Settings.agentOf(Settings.orEmpty(spec)).nodeSelector(), Map.of()));
  }

  @Override
  public boolean test(Map<String, String> labels) {
    return selector.isEmpty()
        ? MARKERS.stream()
            .anyMatch(
                marker ->
                    !labels.getOrDefault(marker.key(), marker.denial()).equals(marker.denial()))
        : labels.entrySet().containsAll(selector.entrySet());
  }
}
