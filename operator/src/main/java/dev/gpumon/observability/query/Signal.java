package dev.gpumon.observability.query;

import java.util.function.UnaryOperator;

/**
 * A query with its name and unit, ready for a panel: a line of a chart, a figure or a column.
 *
 * @param name a column's heading, or a legend with {{labels}}
 * @param unit the id of a unit in Grafana
 */
public record Signal(String name, String unit, Query query, Needs needs) {
  /** What a signal needs besides the agent, from the least to the most. */
  public enum Needs {
    NOTHING,
    /** A card with GPM, which the agent reads, or else dcgm-exporter. */
    GPM_OR_EXPORTER,
    EXPORTER
  }

  public static final String RATIO = "percentunit";
  public static final String BYTES = "bytes";

  // These three are no units of Grafana's: a whole number, one that may have a fraction, and a
  // rate.
  public static final String COUNT = "count";
  public static final String AMOUNT = "amount";
  public static final String PER_SECOND = "per second";

  /** The end of a legend for a MIG instance. The panel removes it from the name of a whole card. */
  public static final String MIG = " MIG {{GPU_I_ID}}";

  public Signal(String name, String unit, Query query) {
    this(name, unit, query, Needs.NOTHING);
  }

  public Signal named(String other) {
    return new Signal(other, unit, query, needs);
  }

  public Signal with(UnaryOperator<Query> change) {
    return new Signal(name, unit, change.apply(query), needs);
  }

  /** Divides a part by its whole. A series is left out if it lacks either, or its whole is zero. */
  public static Signal share(String name, Signal part, Signal whole) {
    return new Signal(name, RATIO, part.query().op("/", whole.query().op(">", "0")));
  }
}
