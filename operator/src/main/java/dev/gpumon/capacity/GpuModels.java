package dev.gpumon.capacity;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.terminal.Cells;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Names what a node offers as a GPU resource: a model, a MIG profile, or a shared card's replica.
 */
public final class GpuModels {
  /** The model of a pod that several would suit. */
  public static final String ANY = "any";

  static final String UNKNOWN = "unknown";

  /** The labels that name a node's model, from NVIDIA's, AMD's and the clouds' own tools. */
  static final List<String> LABELS =
      List.of(
          NodeFacts.PRODUCT,
          "amd.com/gpu.product-name",
          "cloud.google.com/gke-accelerator",
          "karpenter.k8s.aws/instance-gpu-name",
          "eks.amazonaws.com/instance-gpu-name");

  private static final String MIG = "nvidia.com/mig-";

  private GpuModels() {}

  /** The card's whole name, by the node's labels or else by its report. */
  static String card(NodeFacts node, @Nullable NodeStatus report) {
    Stream<String> reported =
        Stream.ofNullable(report)
            .flatMap(
                status ->
                    Stream.concat(
                        status.gpus().stream().flatMap(gpu -> Stream.ofNullable(gpu.model())),
                        Stream.ofNullable(status.holders())
                            .flatMap(List::stream)
                            .map(GpuHolder::model)));
    return Stream.concat(
            LABELS.stream().flatMap(label -> Stream.ofNullable(node.labels().get(label))), reported)
        .filter(name -> !name.isEmpty())
        .findFirst()
        .orElse(UNKNOWN);
  }

  /** Such as "H100", "H100 1g.10gb" or "L4 shared". */
  public static String shortName(String card, String resource) {
    String model =
        Cells.model(
            card.replaceFirst("-(MIG-.*|SHARED)$", "")
                .replaceAll("[-_]", " ")
                .replaceFirst("^nvidia ", ""));
    if (resource.startsWith(MIG)) {
      return model + " " + resource.substring(MIG.length());
    }
    if (card.contains("-MIG-")) {
      return model + " " + StringUtils.substringAfter(card, "-MIG-");
    }
    return card.endsWith("-SHARED")
            || resource.endsWith(".shared")
            || resource.equals(GpuResources.AWS_VIRTUAL)
        ? model + " shared"
        : model;
  }

  /** Such as "8 H100" or "1 GPU". */
  public static String count(long gpus, String model) {
    return model.equals(ANY) || model.equals(UNKNOWN)
        ? Cells.count(gpus, "GPU")
        : gpus + " " + model;
  }
}
