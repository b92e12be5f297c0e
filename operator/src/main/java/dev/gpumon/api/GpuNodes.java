package dev.gpumon.api;

import static java.util.Objects.requireNonNullElse;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Which nodes should run an agent.
 *
 * @param selector the user's; when empty, any of the usual GPU labels will do
 * @param extraResources more resource names that stand for a GPU
 */
public record GpuNodes(Map<String, String> selector, Set<String> extraResources)
    implements Predicate<Map<String, String>> {
  public GpuNodes(Map<String, String> selector) {
    this(selector, Set.of());
  }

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
    GpuMonitoringSpec whole = Settings.orEmpty(spec);
    var rules = Checks.orEmpty(whole.illegalProcesses(), GpuMonitoringSpec.IllegalProcesses.class);
    return new GpuNodes(
        requireNonNullElse(Settings.agentOf(whole).nodeSelector(), Map.of()),
        Set.copyOf(requireNonNullElse(rules.extraGpuResources(), List.of())));
  }

  /** Whether a device plugin gives the node GPUs to schedule, whatever its labels say. */
  public boolean offersGpus(NodeFacts node) {
    return node.offersGpus() || !Collections.disjoint(node.resources(), extraResources);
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
