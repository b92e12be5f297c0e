package dev.gpumon.node.gpu;

import java.util.Map;

/**
 * The figures of a card that no verdict needs: clocks, throttling, memory errors, traffic and
 * activity. One that the driver does not give is absent, or NaN.
 *
 * @param instances the figures of each MIG instance, by the id of its GPU instance
 */
public record Telemetry(Map<Figure, Double> card, Map<Integer, Map<Figure, Double>> instances) {
  public static final Telemetry NONE = new Telemetry(Map.of(), Map.of());

  /** NaN if it is not known. */
  public double ofInstance(int gpuInstance, Figure figure) {
    return instances.getOrDefault(gpuInstance, Map.of()).getOrDefault(figure, Double.NaN);
  }
}
