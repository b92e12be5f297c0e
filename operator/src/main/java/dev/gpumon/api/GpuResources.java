package dev.gpumon.api;

import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The names of the extended resources that stand for a GPU or a part of one. Add a new one here,
 * and the agent, the operator and the commands all know it.
 */
public final class GpuResources {
  public static final String NVIDIA = "nvidia.com/gpu";
  public static final String AMD = "amd.com/gpu";
  public static final String AWS_VIRTUAL = "k8s.amazonaws.com/vgpu";
  public static final String VOLCANO_OLD_MEMORY = "volcano.sh/gpu-memory";
  public static final String VOLCANO_OLD_NUMBER = "volcano.sh/gpu-number";
  public static final String ALIBABA_MEMORY = "aliyun.com/gpu-mem";
  public static final String ALIBABA_COMPUTE = "aliyun.com/gpu-core.percentage";

  /** The program that picks the device for a container that has such a limit. */
  public enum Scheme {
    KUBELET(
        "nvidia\\.com/(gpu|pgpu|mig-.+|.+\\.shared)|amd\\.com/(gpu|[sdqct]px_nps[0-9])"
            + "|k8s\\.amazonaws\\.com/vgpu"),
    HAMI("nvidia\\.com/gpu(mem|mem-percentage|cores)"),
    VOLCANO("volcano\\.sh/v?gpu-(number|memory|memory-percentage|cores)"),
    ALIBABA("aliyun\\.com/gpu(-mem|-core\\.percentage)?");

    private final Pattern names;

    Scheme(String names) {
      this.names = Pattern.compile(names);
    }

    public boolean has(String resource) {
      return names.matcher(resource).matches();
    }
  }

  private GpuResources() {}

  /**
   * Whether a limit of this resource grants a GPU. {@code extras} are the names in
   * spec.illegalProcesses.extraGpuResources.
   */
  public static boolean grants(String resource, Set<String> extras) {
    return extras.contains(resource)
        || Stream.of(Scheme.values()).anyMatch(scheme -> scheme.has(resource));
  }
}
