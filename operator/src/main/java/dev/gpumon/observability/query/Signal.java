package dev.gpumon.observability.query;

/**
 * Something worth showing: a query with its unit.
 *
 * @param name a column's heading, or a legend with {{labels}}
 * @param unit a Grafana unit id
 */
public record Signal(String name, String unit, String query) {
  public static final String RATIO = "percentunit";
  public static final String BYTES = "bytes";
  public static final String COUNT = "none";

  public Signal named(String other) {
    return new Signal(other, unit, query);
  }

  /** Another query, in which each %s stands for this one. */
  public Signal within(String pattern) {
    return new Signal(name, unit, pattern.replace("%s", query));
  }

  /** Only series that have the part count towards the whole. */
  public static Signal share(String name, Signal part, Signal whole) {
    return new Signal(name, RATIO, "(" + part.query() + ") / ((" + whole.query() + ") > 0)");
  }
}
