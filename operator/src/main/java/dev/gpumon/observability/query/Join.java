package dev.gpumon.observability.query;

/**
 * The first half of a PromQL operation with {@code on(labels)}. {@link Query#on} creates it, and
 * each method completes it with the right side.
 */
public record Join(Query left, String labels) {
  public Query and(Query right) {
    return left.op("and", matching(), right);
  }

  public Query or(Query right) {
    return left.op("or", matching(), right);
  }

  public Query unless(Query right) {
    return left.op("unless", matching(), right);
  }

  /** Matches many series on the left to one on the right, and copies these labels from that one. */
  public Query groupLeft(String operator, Query right, String copied) {
    return left.op(operator, matching() + " group_left(" + copied + ")", right);
  }

  /** Multiplies each series on the right by its one match on the left, and keeps its labels. */
  public Query groupRight(Query right) {
    return left.op("*", matching() + " group_right()", right);
  }

  /** Multiplies each series on the left by its one match on the right, and keeps its labels. */
  public Query times(Query right) {
    return groupLeft("*", right, "");
  }

  private String matching() {
    return " on(" + labels + ")";
  }
}
