package dev.gpumon.observability.dashboard;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.observability.query.Signal;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * The description of one panel, which {@link PanelJson} writes in Grafana's format. Create it with
 * {@link #stat}, {@link #lines} or {@link #table}, and adjust it with the methods that return a
 * copy.
 *
 * @param whenEmpty the text that it shows when its queries return nothing
 * @param columns for a table, the labels to show before its signals
 * @param states the words and colours that replace its values
 * @param width in columns of the grid, which has 24
 * @param points the most points for a line; 0 lets Grafana decide
 */
record Panel(
    Type type,
    String title,
    String description,
    String whenEmpty,
    List<Signal> signals,
    List<Column> columns,
    Map<Integer, State> states,
    int width,
    int points) {
  static final String NO_AGENT = "No agent data";

  enum Type {
    STAT("stat", 4, 4),
    /** A stat that turns red above zero. The values of its second query are links to nodes. */
    ALARM("stat", 4, 4),
    LINES("timeseries", 12, 8),
    TABLE("table", 24, 8),
    TIMELINE("state-timeline", 24, 8);

    final String id;
    final int defaultWidth;
    final int height;

    Type(String id, int defaultWidth, int height) {
      this.id = id;
      this.defaultWidth = defaultWidth;
      this.height = height;
    }
  }

  /** A column of a table that shows the values of a label. */
  record Column(String label, String heading) {
    static final Column NODE = new Column("node", "Node");
    static final Column GPU = new Column("gpu", "GPU");
    static final Column UUID = new Column("UUID", "UUID");
    static final Column MODEL = new Column("model", "Model");
    static final Column NAMESPACE = new Column("pod_namespace", "Namespace");
    static final Column POD = new Column("pod_name", "Pod");
    static final Column MODE = new Column("mode", "Allocation mode");
    static final Column MEANING = new Column("meaning", "Meaning");
  }

  record State(String text, String color) {}

  static Panel of(Type type, String title, String description, List<Signal> signals) {
    return new Panel(
        type,
        title,
        description,
        NO_AGENT,
        signals,
        List.of(),
        Map.of(),
        type.defaultWidth,
        /* points= */ 0);
  }

  static Panel stat(String title, String description, Signal... signals) {
    return of(Type.STAT, title, description, List.of(signals));
  }

  static Panel lines(String title, String description, Signal... signals) {
    return of(Type.LINES, title, description, List.of(signals));
  }

  /**
   * Grafana merges the rows by the labels that all signals have. A signal without a name gets no
   * column, and only contributes its labels.
   */
  static Panel table(String title, String description, List<Column> columns, Signal... signals) {
    return of(Type.TABLE, title, description, List.of(signals)).withColumns(columns);
  }

  /** What the panel needs to show anything. */
  Signal.Needs needs() {
    return Collections.min(signals.stream().map(Signal::needs).toList());
  }

  /** Has the panel say, when it is empty, that a card does not give its figure. */
  Panel ifUnsupported() {
    return ifEmpty(
        switch (needs()) {
          case NOTHING -> "Not supported by this GPU, or no agent data";
          case GPM_OR_EXPORTER -> "Needs a Hopper or newer GPU, or dcgm-exporter";
          case EXPORTER -> "Not supported by this GPU, or no dcgm-exporter";
        });
  }

  private Panel withColumns(List<Column> labels) {
    return new Panel(type, title, description, whenEmpty, signals, labels, states, width, points);
  }

  Panel withWidth(int gridColumns) {
    return new Panel(
        type, title, description, whenEmpty, signals, columns, states, gridColumns, points);
  }

  Panel ifEmpty(String text) {
    return new Panel(type, title, description, text, signals, columns, states, width, points);
  }

  /** Sets the states for the values 0, 1, 2 and so on. */
  Panel withStates(State... values) {
    return withStates(
        IntStream.range(0, values.length).boxed().collect(toMap(i -> i, i -> values[i])));
  }

  Panel withStates(Map<Integer, State> values) {
    return new Panel(
        type,
        title,
        description,
        whenEmpty,
        signals,
        columns,
        new TreeMap<>(values),
        width,
        points);
  }

  /** Makes the query cheaper, for a chart that has a line for each node of a large fleet. */
  Panel withFewPoints() {
    return new Panel(type, title, description, whenEmpty, signals, columns, states, width, 60);
  }
}
