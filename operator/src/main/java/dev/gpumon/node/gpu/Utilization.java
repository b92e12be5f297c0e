package dev.gpumon.node.gpu;

/**
 * How busy the engines of a GPU are, in all or for one process. Each figure is from 0 to 1, or NaN
 * where the driver does not give it.
 */
public record Utilization(double sm, double memoryCopy, double encoder, double decoder) {
  public static final Utilization UNKNOWN =
      new Utilization(Double.NaN, Double.NaN, Double.NaN, Double.NaN);
  public static final Utilization IDLE = new Utilization(0, 0, 0, 0);

  /** One figure for how busy it is. A job that only encodes or decodes video is working too. */
  public double work() {
    double video = Math.max(encoder, decoder);
    return video > sm ? video : sm;
  }
}
