package dev.gpumon.controller.plan;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the chart decides. It is kept out of the resource because it settles what runs as root on
 * every GPU node.
 *
 * @param bufferHostPath a folder of the node that anyone may write in; empty for an emptyDir
 */
public record Install(
    String namespace,
    Image image,
    @Nullable String agentRuntimeClass,
    @Nullable String agentPriorityClass,
    boolean agentPrivileged,
    String kubeletRoot,
    String remoteWriteImage,
    String unifiedAgentImage,
    String bufferHostPath) {
  static final String USUAL_KUBELET_ROOT = "/var/lib/kubelet";

  public record Image(String name, @Nullable String pullPolicy, List<String> pullSecrets) {}

  /** The chart's defaults. */
  public static Install of(String namespace, Image image) {
    return new Install(
        namespace,
        image,
        null,
        null,
        true,
        USUAL_KUBELET_ROOT,
        "victoriametrics/vmagent:v1.144.0",
        "cr.yandex/yc/unified-agent:latest",
        "/var/tmp");
  }
}
