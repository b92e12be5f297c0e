package dev.gpumon.node.gpu;

/**
 * Reads GPUs and their processes. There is one for each vendor, and one for a saved nvidia-smi
 * file.
 */
public interface GpuSource {
  /** Its name in reports and in gpumon_source_up. */
  String name();

  /** Never throws for a fault of the driver. The sample's {@code problem} reports that. */
  GpuSample sample();

  /** Closes the driver until the next sample. */
  default void release() {}

  /** Whether the node has this vendor's hardware, whatever the state of its driver. */
  default boolean hardwarePresent() {
    return true;
  }

  /** Whether the agent must restart before it can read the GPUs again. */
  default boolean needsRestart() {
    return false;
  }
}
