package dev.gpumon.node.gpu;

import dev.gpumon.verdict.Device;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The identity of a physical GPU. The figures that change from poll to poll are in {@link
 * GpuState}.
 *
 * @param minor the N of /dev/nvidiaN, which need not be the index
 * @param pciAddress in the format of sysfs; empty where not known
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
    List<MigInstance> instances,
    Board board) {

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
      double fraction) {}

  /**
   * The size of a device as a part of this card: by compute slices if they are known, else by
   * memory. NaN for an instance that the card does not have.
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
    if (parts.isEmpty()) {
      return Double.NaN;
    }
    double slices = parts.stream().mapToDouble(MigInstance::fraction).sum();
    return Double.isNaN(slices) ? (double) parts.get(0).memoryBytes() / memoryBytes : slices;
  }

  public Gpu withInstances(List<MigInstance> current) {
    return new Gpu(
        index, uuid, minor, pciAddress, vendor, model, driverVersion, memoryBytes, current, board);
  }

  public Gpu withBoard(Board known) {
    return new Gpu(
        index,
        uuid,
        minor,
        pciAddress,
        vendor,
        model,
        driverVersion,
        memoryBytes,
        instances,
        known);
  }
}
