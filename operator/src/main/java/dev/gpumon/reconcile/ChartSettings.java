package dev.gpumon.reconcile;

import dev.gpumon.api.settings.InstallMode;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings that the Helm chart gives the operator as arguments. They are kept out of the
 * GpuMonitoring because they decide what runs as root on every GPU node.
 *
 * @param bufferHostPath a folder of the node; empty for an emptyDir
 * @param metricsAuth whether the routes that name pods and users need a token
 */
public record ChartSettings(
    String namespace,
    Image image,
    @Nullable String agentRuntimeClass,
    @Nullable String agentPriorityClass,
    boolean agentPrivileged,
    String kubeletRoot,
    String remoteWriteImage,
    String unifiedAgentImage,
    String bufferHostPath,
    InstallMode mode,
    PodExtras pods,
    boolean metricsAuth) {

  /**
   * What every pod that the operator runs gets.
   *
   * @param assignedUser whether the platform picks each pod's user, as OpenShift does
   */
  public record PodExtras(
      Map<String, String> labels,
      Map<String, String> annotations,
      boolean assignedUser,
      @Nullable String logLevel) {
    public static final PodExtras NONE = new PodExtras(Map.of(), Map.of(), false, null);
  }

  /** Whether the operator must change nothing that belongs to anyone else. */
  public boolean observes() {
    return mode == InstallMode.Observe;
  }

  public static final String USUAL_KUBELET_ROOT = "/var/lib/kubelet";

  public record Image(String name, @Nullable String pullPolicy, List<String> pullSecrets) {}

  /** Returns the chart's defaults. */
  public static ChartSettings of(String namespace, Image image) {
    return new ChartSettings(
        namespace,
        image,
        /* agentRuntimeClass= */ null,
        /* agentPriorityClass= */ null,
        /* agentPrivileged= */ true,
        USUAL_KUBELET_ROOT,
        "victoriametrics/vmagent:v1.144.0",
        "cr.yandex/yc/unified-agent:25.03.80",
        "/var/lib/gpumon",
        InstallMode.Manage,
        PodExtras.NONE,
        /* metricsAuth= */ true);
  }
}
