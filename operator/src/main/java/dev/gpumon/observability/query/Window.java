package dev.gpumon.observability.query;

/** A stretch of a series' past. */
public record Window(String text) {
  public Window before(String offset) {
    return new Window(text + " offset " + offset);
  }

  public Query call(String function) {
    return Query.of(function + "(" + text + ")");
  }

  /** As in {@code max_over_time}. */
  public Query over(String aggregation) {
    return call(aggregation + "_over_time");
  }

  public Query quantile(String rank) {
    return Query.of(text).ranked("quantile_over_time", rank);
  }
}
