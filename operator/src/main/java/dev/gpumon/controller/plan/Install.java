package dev.gpumon.controller.plan;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the chart decides. It is kept out of the resource because it settles what runs as root on
 * every GPU node.
 */
public record Install(
    String namespace,
    Image image,
    @Nullable String agentRuntimeClass,
    @Nullable String agentPriorityClass,
    String kubeletRoot) {

  public record Image(String name, @Nullable String pullPolicy, List<String> pullSecrets) {}
}
