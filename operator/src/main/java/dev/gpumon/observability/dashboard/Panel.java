package dev.gpumon.observability.dashboard;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.observability.query.Signal;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The description of one panel, which {@link PanelJson} writes in Grafana's format. Create it with
 * {@link #stat}, {@link #count}, {@link #lines} or {@link #table}, and adjust it with the methods
 * that return it.
 */
final class Panel {

  static final String NO_AGENT = "No agent data";

  enum Type {
    STAT("stat", 4, 3),
    LINES("timeseries", 12, 8),
    TABLE("table", 24, 9),
    TIMELINE("state-timeline", 24, 8);

    final String id;
    private final int width;
    private final int height;

    Type(String id, int width, int height) {
      this.id = id;
      this.width = width;
      this.height = height;
    }
  }

  record State(String text, String color) {}

  /** A count has this colour above zero, and its link leads to what it counts. */
  record Alarm(String color, Link link) {}

  /** A table's first order, by a column's heading. */
  record Order(String heading, boolean descending) {}

  final Type type;
  final String title;
  final String description;
  final List<Signal> signals;

  /** What it shows when its queries return nothing. */
  String whenEmpty = NO_AGENT;

  /** For a table, the labels to show before its signals. */
  List<Column> columns = List.of();

  /** The words and colours that replace its values. */
  Map<Integer, State> states = Map.of();

  /** In cells of the grid, which is 24 wide. A first screen is 17 high. */
  int width;

  int height;

  /** The most points for a line; 0 lets Grafana decide. */
  int points;

  /** Whether a lone figure shows its signal's name. */
  boolean captioned;

  /** The heading of a last column that Grafana adds up, which saves a query; empty for none. */
  String total = "";

  boolean stacked;
  String axisLabel = "";
  @Nullable Alarm alarm;
  @Nullable Order order;

  /** A chart draws it as a dashed line, after its signals. */
  @Nullable Signal limit;

  private Panel(Type type, String title, String description, Signal... signals) {
    this.type = type;
    this.title = title;
    this.description = description;
    this.signals = List.of(signals);
    this.width = type.width;
    this.height = type.height;
  }

  static Panel stat(String title, String description, Signal... signals) {
    return new Panel(Type.STAT, title, description, signals);
  }

  static Panel count(String title, String description, String color, Link link, Signal... signals) {
    Panel panel = stat(title, description, signals);
    panel.alarm = new Alarm(color, link);
    return panel;
  }

  static Panel lines(String title, String description, Signal... signals) {
    return new Panel(Type.LINES, title, description, signals);
  }

  static Panel timeline(String title, String description, Signal signal) {
    return new Panel(Type.TIMELINE, title, description, signal);
  }

  /**
   * Grafana merges the rows by the labels that all signals have, so one that has several rows for
   * those must come first. A signal without a name gets no column, and only contributes its labels.
   */
  static Panel table(String title, String description, List<Column> columns, Signal... signals) {
    var panel = new Panel(Type.TABLE, title, description, signals);
    panel.columns = columns;
    return panel;
  }

  /** A link names a panel by this number, so it must not depend on the panel's place. */
  static int idOf(String type, String title) {
    return 1 + Math.floorMod((type + title).hashCode(), 1_000_000);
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

  Panel ifEmpty(String text) {
    whenEmpty = text;
    return this;
  }

  Panel withWidth(int cells) {
    width = cells;
    return this;
  }

  Panel withHeight(int cells) {
    height = cells;
    return this;
  }

  /** Sets the states for the values 0, 1, 2 and so on. */
  Panel withStates(State... values) {
    return withStates(
        IntStream.range(0, values.length).boxed().collect(toMap(i -> i, i -> values[i])));
  }

  Panel withStates(Map<Integer, State> values) {
    states = new TreeMap<>(values);
    return this;
  }

  /** Makes the query cheaper, for a chart that reads every GPU of a large fleet. */
  Panel withFewPoints() {
    points = 60;
    return this;
  }

  Panel withCaption() {
    captioned = true;
    return this;
  }

  Panel withTotal(String heading) {
    total = heading;
    return this;
  }

  Panel stacked() {
    stacked = true;
    return this;
  }

  Panel withAxisLabel(String text) {
    axisLabel = text;
    return this;
  }

  Panel withLimit(Signal lowest) {
    limit = lowest;
    return this;
  }

  Panel largestFirst(String heading) {
    order = new Order(heading, /* descending= */ true);
    return this;
  }

  Panel smallestFirst(String heading) {
    order = new Order(heading, /* descending= */ false);
    return this;
  }
}
