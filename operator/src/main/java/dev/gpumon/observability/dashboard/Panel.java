package dev.gpumon.observability.dashboard;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * One panel.
 *
 * @param whenEmpty what it says when its queries return nothing
 * @param columns for a table, the labels to show before its signals
 * @param states words and colours for its values
 * @param points the most for a line; 0 for as many as Grafana likes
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
  static final String UNSUPPORTED = "Not supported by this GPU, or no exporter";

  enum Type {
    STAT("stat", 4),
    /** A stat whose values are bad news above zero, and whose second query links to nodes. */
    ALARM("stat", 4),
    LINES("timeseries", 8),
    TABLE("table", 8),
    TIMELINE("state-timeline", 8);

    final String id;
    final int height;

    Type(String id, int height) {
      this.id = id;
      this.height = height;
    }
  }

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
        switch (type) {
          case STAT, ALARM -> 4;
          case LINES -> 12;
          case TABLE, TIMELINE -> 24;
        },
        0);
  }

  static Panel stat(String title, String description, Signal... signals) {
    return of(Type.STAT, title, description, List.of(signals));
  }

  static Panel lines(String title, String description, Signal... signals) {
    return of(Type.LINES, title, description, List.of(signals));
  }

  /** Rows are merged by the labels that all signals have. One with no name gives labels only. */
  static Panel table(String title, String description, List<Column> columns, Signal... signals) {
    return new Panel(
        Type.TABLE, title, description, NO_AGENT, List.of(signals), columns, Map.of(), 24, 0);
  }

  Panel wide(int gridColumns) {
    return new Panel(
        type, title, description, whenEmpty, signals, columns, states, gridColumns, points);
  }

  Panel orSays(String text) {
    return new Panel(type, title, description, text, signals, columns, states, width, points);
  }

  /** For the values 0, 1, 2 and so on. */
  Panel showing(State... values) {
    return showing(
        IntStream.range(0, values.length).boxed().collect(toMap(i -> i, i -> values[i])));
  }

  Panel showing(Map<Integer, State> values) {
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

  /** For a chart that has a line for each node of a fleet. */
  Panel coarse() {
    return new Panel(type, title, description, whenEmpty, signals, columns, states, width, 60);
  }
}
