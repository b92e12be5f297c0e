package dev.gpumon.agent.gpu;

/**
 * What the health checks need of a GPU. A figure that the driver does not give is NaN, and a yes or
 * no is 1 or 0.
 *
 * @param uncorrectedErrors ECC errors since the driver was loaded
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
    double remapFailed) {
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
          Double.NaN);
}
