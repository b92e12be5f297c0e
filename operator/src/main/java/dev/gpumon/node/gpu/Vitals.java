package dev.gpumon.node.gpu;

/**
 * The readings of a GPU that the health checks use. A figure that the driver does not give is NaN,
 * and a yes or no is 1 or 0.
 *
 * @param uncorrectedErrors ECC errors since the driver was loaded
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
    boolean busy,
    boolean linksToSwitch,
    Fabric fabric) {
  /** How far the GPU is with joining its NVLink fabric. */
  public enum Fabric {
    NOT_SUPPORTED,
    NOT_STARTED,
    IN_PROGRESS,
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
          false,
          false,
          Fabric.NOT_SUPPORTED);
}
