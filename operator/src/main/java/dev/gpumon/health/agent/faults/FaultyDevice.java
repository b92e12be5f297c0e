package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.node.gpu.Gpu;
import org.jspecify.annotations.Nullable;

/**
 * The GPU or NVSwitch that a fault is about, as far as it is known.
 *
 * @param uuid null for an NVSwitch, and for a card that could not be identified
 * @param pciAddress empty if it is not known
 */
record FaultyDevice(@Nullable String uuid, @Nullable Integer index, String pciAddress) {
  /** For a fault that the driver reports without saying which GPU has it. */
  static final FaultyDevice UNIDENTIFIED = new FaultyDevice(null, null, "");

  static FaultyDevice of(Gpu gpu) {
    return new FaultyDevice(gpu.uuid(), gpu.index(), gpu.pciAddress());
  }

  static FaultyDevice of(GpuFault fault) {
    return new FaultyDevice(fault.gpuUuid(), fault.gpuIndex(), fault.pciAddress());
  }

  /** A fault belongs to a card, not to its slot. The slot counts only where a UUID is missing. */
  boolean has(GpuFault fault) {
    if (uuid != null && fault.gpuUuid() != null) {
      return uuid.equals(fault.gpuUuid());
    }
    return !pciAddress.isEmpty() && pciAddress.equals(fault.pciAddress());
  }
}
