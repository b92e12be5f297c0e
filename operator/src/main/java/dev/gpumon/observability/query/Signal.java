package dev.gpumon.observability.query;

import java.util.function.UnaryOperator;

/**
 * Something worth showing: a query with its unit.
 *
 * @param name a column's heading, or a legend with {{labels}}
 * @param unit a Grafana unit id
 */
public record Signal(String name, String unit, Query query) {
  public static final String RATIO = "percentunit";
  public static final String BYTES = "bytes";
  public static final String COUNT = "none";

  /** Ends a legend. The panel drops it from the name of a whole card. */
  public static final String MIG = " MIG {{GPU_I_ID}}";

  public Signal named(String other) {
    return new Signal(other, unit, query);
  }

  public Signal with(UnaryOperator<Query> change) {
    return new Signal(name, unit, change.apply(query));
  }

  /** Only series that have the part count towards the whole. */
  public static Signal share(String name, Signal part, Signal whole) {
    return new Signal(name, RATIO, part.query().op("/", whole.query().op(">", "0")));
  }
}
