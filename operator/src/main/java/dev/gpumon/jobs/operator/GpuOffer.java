package dev.gpumon.jobs.operator;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.jobs.Threshold;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * A card or a MIG profile that some node of the cluster offers, for the advice on a job's size.
 *
 * @param profile such as 1g.10gb; null for a whole card
 * @param fraction its part of the card, which is also its part of the price
 */
record GpuOffer(
    String model, String pool, @Nullable String profile, long memoryBytes, double fraction) {
  private static final Pattern PROFILE =
      Pattern.compile("(?:nvidia\\.com/mig-|.*-MIG-)(([1-7])g\\.([0-9]{1,3})gb)");

  /** These cards have four slices, and the others seven. */
  private static final Pattern FOUR_SLICES = Pattern.compile("A30|RTX");

  static List<GpuOffer> of(List<NodeFacts> nodes, String poolLabel) {
    return nodes.stream()
        .filter(NodeFacts::offersGpus)
        .flatMap(node -> of(node, node.labels().getOrDefault(poolLabel, "")))
        .distinct()
        .toList();
  }

  /**
   * Under the MIG strategy "single" the product's label has the profile, and else a resource has.
   */
  private static Stream<GpuOffer> of(NodeFacts node, String pool) {
    String product = node.labels().getOrDefault(NodeFacts.PRODUCT, "");
    String model = product.replaceFirst("-MIG-.*", "").replace('-', ' ');
    double slices = FOUR_SLICES.matcher(model).find() ? 4 : 7;
    Stream<GpuOffer> instances =
        Stream.concat(node.resources().stream().sorted(), Stream.of(product))
            .map(PROFILE::matcher)
            .filter(Matcher::matches)
            .map(
                match ->
                    new GpuOffer(
                        model,
                        pool,
                        match.group(1),
                        (long)
                            (Integer.parseInt(match.group(3))
                                * Threshold.MIG_MEMORY.value()
                                * (1L << 30)),
                        Integer.parseInt(match.group(2)) / slices));
    long memory = NumberUtils.toLong(node.labels().get("nvidia.com/gpu.memory")) << 20;
    boolean wholeCards =
        memory > 0
            && node.resources().contains(GpuResources.NVIDIA)
            && !product.matches("|.*-(MIG-.*|SHARED)");
    return Stream.concat(
        instances,
        wholeCards
            ? Stream.of(new GpuOffer(model, pool, /* profile= */ null, memory, 1))
            : Stream.empty());
  }

  String describe() {
    return profile == null ? "one " + Cells.model(model) : "the MIG profile " + profile;
  }
}
