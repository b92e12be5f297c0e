package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.verdict.Exemption.Requirement;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides by a node's labels whether it should run an agent. If the user gives no selector and no
 * terms, any of the usual GPU labels is enough.
 *
 * @param selector labels that a node must have
 * @param extraResources more resource names that stand for a GPU
 * @param terms if there are any, a node must also meet every requirement of one of them
 */
public record GpuNodes(
    Map<String, String> selector, Set<String> extraResources, List<List<Requirement>> terms)
    implements Predicate<Map<String, String>> {
  /** The nodes that an empty spec selects. */
  public static final GpuNodes DEFAULT = new GpuNodes(Map.of(), Set.of(), List.of());

  /** A label that marks a GPU node, unless it has the value {@code denial}. */
  public record Marker(String key, String denial) {}

  public static final List<Marker> MARKERS =
      List.of(
          new Marker("nvidia.com/gpu.present", "false"),
          new Marker("nvidia.com/gpu.count", "0"),
          new Marker("cloud.google.com/gke-accelerator", "none"),
          new Marker("feature.node.kubernetes.io/amd-gpu", "false"),
          new Marker("amd.com/gpu.device-id", "none"),
          new Marker("karpenter.k8s.aws/instance-gpu-count", "0"),
          new Marker("eks.amazonaws.com/instance-gpu-count", "0"),
          new Marker("karpenter.azure.com/sku-gpu-count", "0"),
          new Marker("kubernetes.azure.com/accelerator", "none"),
          new Marker("feature.node.kubernetes.io/pci-10de.present", "false"),
          new Marker("feature.node.kubernetes.io/pci-0302_10de.present", "false"),
          new Marker("feature.node.kubernetes.io/pci-0300_10de.present", "false"));

  private static final List<List<Requirement>> USUAL =
      MARKERS.stream()
          .map(
              marker ->
                  List.of(
                      new Requirement(marker.key(), Set.of(), false),
                      new Requirement(marker.key(), Set.of(marker.denial()), true)))
          .toList();

  /** Takes these three fields of the spec as written, checked or not. */
  public static GpuNodes of(
      @Nullable Map<String, String> nodeSelector,
      @Nullable List<GpuMonitoringSpec.Selector> nodeSelectorTerms,
      @Nullable List<String> extraGpuResources) {
    return new GpuNodes(
        requireNonNullElse(nodeSelector, Map.of()),
        Set.copyOf(requireNonNullElse(extraGpuResources, List.of())),
        termsOf(nodeSelectorTerms));
  }

  static List<List<Requirement>> termsOf(@Nullable List<GpuMonitoringSpec.Selector> written) {
    String field = "spec.agent.nodeSelectorTerms";
    List<List<Requirement>> terms =
        SpecChecks.list(field, written, 16).stream()
            .map(term -> Exemptions.requirements(field, term))
            .toList();
    if (terms.stream().anyMatch(List::isEmpty)) {
      throw new BadInputException(
          field + ": a term is empty; give it matchLabels or matchExpressions");
    }
    return terms;
  }

  /** Whether the user has said which nodes are meant. */
  public boolean chosen() {
    return !selector.isEmpty() || !terms.isEmpty();
  }

  /** The terms of the agent's node affinity, which applies beside the selector. May be empty. */
  public List<List<Requirement>> affinity() {
    return chosen() ? terms : USUAL;
  }

  /** Whether a device plugin gives the node GPUs to schedule, whatever its labels say. */
  public boolean offersGpus(NodeFacts node) {
    return node.offersGpus() || !Collections.disjoint(node.resources(), extraResources);
  }

  @Override
  public boolean test(Map<String, String> labels) {
    List<List<Requirement>> affinity = affinity();
    return labels.entrySet().containsAll(selector.entrySet())
        && (affinity.isEmpty() || affinity.stream().anyMatch(term -> meets(labels, term)));
  }

  private static boolean meets(Map<String, String> labels, List<Requirement> term) {
    return term.stream().allMatch(requirement -> requirement.metBy(labels));
  }
}
