package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** A figure's mean over the time in which it was known. Such means can be added up. */
public record Mean(
    @JsonPropertyDescription("The mean.") double value,
    @JsonPropertyDescription("The GPU seconds in which it was known.") double seconds) {

  /** Returns null for a figure that is not known, which is NaN. */
  public static @Nullable Mean of(double value, double seconds) {
    return Double.isFinite(value) && seconds > 0 ? new Mean(value, seconds) : null;
  }

  public static @Nullable Mean plus(@Nullable Mean one, @Nullable Mean other) {
    if (one == null || other == null) {
      return one == null ? other : one;
    }
    double seconds = one.seconds + other.seconds;
    return of((one.sum() + other.sum()) / seconds, seconds);
  }

  static @Nullable Mean rounded(@Nullable Mean mean) {
    return mean == null ? null : of(Math.round(mean.value * 1e4) / 1e4, tenths(mean.seconds));
  }

  static double tenths(double figure) {
    return Math.round(figure * 10) / 10.0;
  }

  public double sum() {
    return value * seconds;
  }
}
