package dev.gpumon.node.gpu;

import dev.gpumon.verdict.Device;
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

  /**
   * A MIG device. nvidia-smi's XML gives no UUID for it.
   *
   * @param fraction its part of the card's compute slices; NaN where the driver does not say
   */
  public record MigInstance(
      @Nullable String uuid,
      int gpuInstance,
      int computeInstance,
      long memoryBytes,
      double fraction) {

    public MigInstance(
        @Nullable String uuid, int gpuInstance, int computeInstance, long memoryBytes) {
      this(uuid, gpuInstance, computeInstance, memoryBytes, Double.NaN);
    }
  }

  /**
   * How much of this card a device on it is: by compute slices, else by memory. NaN for an instance
   * that it lacks.
   */
  public double fractionOf(Device device) {
    if (device.gpuInstance() == null) {
      return 1;
    }
    List<MigInstance> parts =
        instances.stream()
            .filter(
                each ->
                    device.overlaps(new Device(uuid, each.gpuInstance(), each.computeInstance())))
            .toList();
    double slices = parts.stream().mapToDouble(MigInstance::fraction).sum();
    return parts.isEmpty()
        ? Double.NaN
        : Double.isNaN(slices) ? (double) parts.get(0).memoryBytes() / memoryBytes : slices;
  }
}
