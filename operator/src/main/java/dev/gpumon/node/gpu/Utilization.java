package dev.gpumon.node.gpu;

/** How busy the engines are, each from 0 to 1; NaN where the driver does not say. */
public record Utilization(double sm, double memoryCopy, double encoder, double decoder) {
  public static final Utilization UNKNOWN =
      new Utilization(Double.NaN, Double.NaN, Double.NaN, Double.NaN);
  public static final Utilization IDLE = new Utilization(0, 0, 0, 0);
}
