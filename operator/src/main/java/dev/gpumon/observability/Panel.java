package dev.gpumon.observability;

import java.util.List;

/**
 * One panel.
 *
 * @param whenEmpty what it says when its queries return nothing
 * @param labelColumns for a table, the labels to show and their headings
 * @param alarming whether a value above zero is bad news
 */
record Panel(
    Type type,
    String title,
    String description,
    String whenEmpty,
    List<Signal> signals,
    List<Column> labelColumns,
    boolean alarming,
    int width) {
  private static final String NO_AGENT = "No agent data";

  enum Type {
    STAT("stat", 4),
    TABLE("table", 8),
    TIMELINE("state-timeline", 8);

    final String id;
    final int height;

    Type(String id, int height) {
      this.id = id;
      this.height = height;
    }
  }

  record Column(String label, String heading) {}

  static Panel stat(String title, String description, Signal... signals) {
    return new Panel(
        Type.STAT, title, description, NO_AGENT, List.of(signals), List.of(), false, 4);
  }

  static Panel table(
      String title, String description, List<Column> labelColumns, Signal... signals) {
    return new Panel(
        Type.TABLE, title, description, NO_AGENT, List.of(signals), labelColumns, false, 24);
  }

  static Panel timeline(String title, String description, Signal signal) {
    return new Panel(
        Type.TIMELINE, title, description, NO_AGENT, List.of(signal), List.of(), true, 24);
  }

  Panel wide(int columns) {
    return new Panel(type, title, description, whenEmpty, signals, labelColumns, alarming, columns);
  }

  Panel orSays(String text) {
    return new Panel(type, title, description, text, signals, labelColumns, alarming, width);
  }

  Panel redAboveZero() {
    return new Panel(type, title, description, whenEmpty, signals, labelColumns, true, width);
  }
}
