package dev.gpumon.observability.query;

/** The left side of an operation, and the labels by which its series find their partners. */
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

  /** Many series on the left may share one partner, and each takes its {@code copied} labels. */
  public Query many(String operator, Query right, String copied) {
    return left.op(operator, matching() + " group_left(" + copied + ")", right);
  }

  /** Each series on the right is multiplied by its one partner, and keeps its own labels. */
  public Query onto(Query right) {
    return left.op("*", matching() + " group_right()", right);
  }

  public Query times(Query right) {
    return many("*", right, "");
  }

  private String matching() {
    return " on(" + labels + ")";
  }
}
