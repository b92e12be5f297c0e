package dev.gpumon.node.gpu;

/** What the driver says that a GPU needs, from the least to the most. */
public enum Recovery {
  /** The GPU could not be asked. */
  UNKNOWN,
  /** It answers, and its driver is too old to say more. */
  NOT_SAID,
  NONE,
  /** The driver ends this state by itself. */
  DRAIN_P2P,
  RECOVER_IMEX,
  /** Something that a newer driver knows of. */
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
