package dev.gpumon.agent.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A physical GPU, without its moving figures.
 *
 * @param minor the N of /dev/nvidiaN, which need not be the index
 * @param pciAddress as sysfs spells it; empty where not known
 */
public record Gpu(
    int index,
    String uuid,
    @Nullable Integer minor,
    String pciAddress,
    String vendor,
    String model,
    String driverVersion,
    long memoryBytes,
    List<MigInstance> instances) {

  /** A MIG device. nvidia-smi's XML gives no UUID for it. */
  public record MigInstance(
      @Nullable String uuid, int gpuInstance, int computeInstance, long memoryBytes) {}
}
