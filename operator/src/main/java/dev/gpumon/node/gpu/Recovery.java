package dev.gpumon.node.gpu;

/** The repair that the driver asks for on a GPU, from the mildest to the most severe. */
public enum Recovery {
  /** The GPU could not be asked. */
  UNKNOWN,
  /** The GPU answers, but its driver is too old to report a recovery action. */
  NOT_SAID,
  NONE,
  /** The driver ends this state by itself. */
  DRAIN_P2P,
  RECOVER_IMEX,
  /** An action that only a newer driver knows. */
  OTHER,
  RESET,
  REBOOT,
  LOST;

  public boolean needsRepair() {
    return compareTo(RESET) >= 0;
  }

  public Recovery worse(Recovery other) {
    return compareTo(other) >= 0 ? this : other;
  }
}
