package dev.gpumon.node.gpu;

/**
 * The readings of a GPU that the health checks use. A figure that the driver does not give is NaN,
 * and a yes or no is 1 or 0.
 *
 * @param uncorrectedErrors ECC errors since the driver was loaded
 * @param sramThresholdExceeded whether the memory on the chip has had so many errors that NVIDIA
 *     takes the card back
 * @param busy whether it had work when these were read: an idle GPU may narrow its PCIe link
 */
public record Vitals(
    double linksUp,
    double pcieWidth,
    double pcieMaxWidth,
    double powerManaged,
    double powerLimitWatts,
    double slowdownCelsius,
    double uncorrectedErrors,
    double retirementPending,
    double remapPending,
    double remapFailed,
    double sramThresholdExceeded,
    boolean busy,
    boolean linksToSwitch,
    Fabric fabric) {
  /** How far the GPU is with joining its NVLink fabric. */
  public enum Fabric {
    NOT_SUPPORTED,
    NOT_STARTED,
    IN_PROGRESS,
    /** The attempt has ended with "not supported", as it does for a GPU with degraded links. */
    LEFT_OUT,
    FAILED,
    UNHEALTHY,
    JOINED
  }

  public static final Vitals UNKNOWN =
      new Vitals(
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          Double.NaN,
          false,
          false,
          Fabric.NOT_SUPPORTED);

  /** False before the first reading, when the last one is too old, and if it gave nothing. */
  public boolean known() {
    return !equals(UNKNOWN);
  }
}
