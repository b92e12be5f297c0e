package dev.gpumon.observability.query;

/**
 * A PromQL range vector, such as {@code metric[5m]}. A function turns it back into a {@link Query}.
 */
public record Window(String text) {
  public Window offset(String offset) {
    return new Window(text + " offset " + offset);
  }

  public Query call(String function) {
    return Query.of(function + "(" + text + ")");
  }

  /** Calls a function such as {@code max_over_time}, given "max". */
  public Query over(String aggregation) {
    return call(aggregation + "_over_time");
  }

  public Query quantile(String rank) {
    return Query.of(text).callWithParameter("quantile_over_time", rank);
  }
}
