package dev.gpumon.node.gpu;

/** Where GPUs and their processes come from. */
public interface GpuSource {
  /** Its name in reports and in gpumon_source_up. */
  String name();

  /** Never throws for a fault of the driver: that is the sample's problem. */
  GpuSample sample();

  /** Lets go of the driver until the next sample. */
  default void release() {}

  /** Whether the node has this vendor's hardware, whatever the state of its driver. */
  default boolean hardwarePresent() {
    return true;
  }

  /** Whether only a new process can see the GPUs again. */
  default boolean needsRestart() {
    return false;
  }
}
