package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.dashboard.PanelJson.property;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.observability.query.Signal;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Writes what only a table has: how its queries become one frame, and how each column looks. */
final class TableJson {

  /**
   * A table merges its rows by these labels too. It hides them, unless they are among its columns.
   */
  private static final List<String> MERGE_LABELS =
      List.of("UUID", "GPU_I_ID", "gpu", "node", "result", "workload", "workload_name");

  private static final int FIGURE_WIDTH = 92;
  private static final int BAR_WIDTH = 150;

  /** What a table of the grid's whole width has for its columns, on a screen of 1366 pixels. */
  private static final double SMALL_SCREEN = 1342;

  private static final int PADDING = 40;

  private final PanelJson writer;
  private final Panel panel;

  TableJson(PanelJson writer) {
    this.writer = writer;
    this.panel = writer.panel;
  }

  void write() {
    ArrayNode steps = writer.json.putArray("transformations");
    if (panel.signals.size() > 1) {
      dropEmptyResults(steps.addObject());
      steps.addObject().put("id", "merge").putObject("options");
    }
    organize(steps.addObject().put("id", "organize").putObject("options"));
    if (!panel.total.isEmpty()) {
      steps
          .addObject()
          .put("id", "calculateField")
          .putObject("options")
          .put("mode", "reduceRow")
          .put("alias", panel.total)
          .putObject("reduce")
          .put("reducer", "sum");
    }
    panel.columns.forEach(this::labelCell);
    figures().forEach(this::figureCell);
    ArrayNode order =
        writer
            .json
            .putObject("options")
            .put("frameIndex", 0)
            .put("showHeader", true)
            .putArray("sortBy");
    if (panel.order != null) {
      order
          .addObject()
          .put("displayName", panel.order.heading())
          .put("desc", panel.order.descending());
    }
    panel.columns.stream()
        .map(Column::heading)
        .filter(heading -> panel.order == null || !heading.equals(panel.order.heading()))
        .limit(2)
        .forEach(heading -> order.addObject().put("displayName", heading).put("desc", false));
    writer
        .defaults
        .putObject("custom")
        .put("align", "auto")
        .put("inspect", false)
        .put("filterable", false);
  }

  /**
   * An empty result is a frame with no label. A merge would then go by the time alone, and compare
   * every row with every other. Grouping by the labels changes no row, and drops such a frame.
   */
  private void dropEmptyResults(ObjectNode step) {
    ObjectNode fields = step.put("id", "groupBy").putObject("options").putObject("fields");
    Stream.concat(MERGE_LABELS.stream(), panel.columns.stream().map(Column::label))
        .forEach(
            label -> fields.putObject(label).put("operation", "groupby").putArray("aggregations"));
    for (int i = 0; i < panel.signals.size(); i++) {
      fields
          .putObject("Value #" + PanelJson.refId(i))
          .put("operation", "aggregate")
          .putArray("aggregations")
          .add("last");
    }
  }

  private void organize(ObjectNode options) {
    ObjectNode hidden = options.putObject("excludeByName").put("Time", true);
    ObjectNode order = options.putObject("indexByName");
    ObjectNode names = options.putObject("renameByName");
    MERGE_LABELS.forEach(label -> hidden.put(label, true));
    for (Column column : panel.columns) {
      hidden.remove(column.label());
      order.put(column.label(), order.size());
      names.put(column.label(), column.heading());
    }
    for (int i = 0; i < panel.signals.size(); i++) {
      String field =
          panel.signals.size() == 1 ? "Value" : "Value #" + PanelJson.refId(i) + " (last)";
      String heading = panel.signals.get(i).name();
      if (heading.isEmpty()) {
        hidden.put(field, true);
      } else {
        order.put(field, order.size());
        names.put(field, heading);
      }
    }
  }

  /** A dash in a column of links would be a link to nothing, so such a cell stays blank. */
  private void labelCell(Column column) {
    Optional<Link> link = linkOf(column);
    ArrayNode properties = cell(column.heading(), link.isPresent() ? " " : "-");
    property(properties, "unit").put("value", "string");
    boolean takesTheRest =
        column.equals(
            panel.columns.stream()
                .filter(Column::grows)
                .max(Comparator.comparingInt(Column::width))
                .orElse(null));
    property(properties, takesTheRest ? "custom.minWidth" : "custom.width")
        .put("value", fitted(column.width(), column.grows()));
    if (column.grows()) {
      // Grafana 12 moved this option out of the cell's.
      property(properties, "custom.wrapText").put("value", true);
      property(properties, "custom.cellOptions")
          .putObject("value")
          .put("type", "auto")
          .put("wrapText", true);
      property(properties, "custom.filterable").put("value", panel.columns.size() < 7);
    }
    link.ifPresent(each -> each.addTo(property(properties, "links").putArray("value")));
    if (!column.words().isEmpty()) {
      ObjectNode words =
          property(properties, "mappings")
              .putArray("value")
              .addObject()
              .put("type", "value")
              .putObject("options");
      column.words().forEach((value, text) -> words.putObject(value).put("text", text));
    }
  }

  /**
   * Fits the columns to a small screen. Grafana gives equal parts to all columns without a width,
   * whatever they need, so only the widest is left to it.
   */
  private int fitted(int width, boolean grows) {
    double room = SMALL_SCREEN * panel.width / 24 - PADDING;
    int growing = panel.columns.stream().filter(Column::grows).mapToInt(Column::width).sum();
    int all =
        panel.columns.stream().mapToInt(Column::width).sum()
            + figures().mapToInt(TableJson::widthOf).sum();
    if (all > room) {
      return (int) (width * room / all);
    }
    return grows ? (int) (width * (1 + (room - all) / growing)) : width;
  }

  private Stream<Signal> figures() {
    return Stream.concat(panel.signals.stream(), Stream.of(panel.signals.get(0).named(panel.total)))
        .filter(signal -> !signal.name().isEmpty());
  }

  private static boolean isBar(Signal signal) {
    return signal.name().equals("Utilization");
  }

  private static int widthOf(Signal signal) {
    return isBar(signal) ? BAR_WIDTH : FIGURE_WIDTH;
  }

  private static Optional<Link> linkOf(Column column) {
    String cell = "${__value.raw}";
    String namespace = "${__data.fields.Namespace}";
    return switch (column.label()) {
      case "node" -> Optional.of(Link.toNode(cell));
      case "pod_namespace" -> Optional.of(Link.toNamespace(cell));
      case "pod_name" -> Optional.of(Link.to("pod", namespace, cell));
      case "workload_name" -> Optional.of(Link.to("workload", namespace, cell));
      default -> Optional.empty();
    };
  }

  private void figureCell(Signal signal) {
    ArrayNode properties = cell(signal.name(), "-");
    PanelJson.format(signal.unit())
        .forEachEntry((id, value) -> property(properties, id).set("value", value));
    ArrayNode mappings = property(properties, "mappings").putArray("value");
    if (!panel.states.isEmpty()) {
      writer.states(mappings);
    }
    mappings
        .addObject()
        .put("type", "special")
        .putObject("options")
        .put("match", "nan")
        .putObject("result")
        .put("text", "-");

    property(properties, "custom.width").put("value", fitted(widthOf(signal), /* grows= */ false));
    if (isBar(signal)) {
      property(properties, "min").put("value", 0);
      property(properties, "max").put("value", 1);
      color(properties, "blue", Map.of())
          .put("type", "gauge")
          .put("mode", "basic")
          .put("valueDisplayMode", "text");
    } else if (signal.unit().equals("celsius")) {
      color(properties, "text", Map.of(80.0, "orange", 85.0, "red")).put("type", "color-text");
    } else if (signal.name().startsWith("Idle")) {
      color(properties, "text", Map.of(0.05, "orange")).put("type", "color-text");
    } else if (!panel.states.isEmpty()) {
      color(properties, "text", Map.of()).put("type", "color-text");
    }
  }

  /** Returns the options of the cell, which say how the colour is shown. */
  private static ObjectNode color(ArrayNode properties, String base, Map<Double, String> colors) {
    property(properties, "color").putObject("value").put("mode", "thresholds");
    property(properties, "thresholds").set("value", PanelJson.thresholds(base, colors));
    return property(properties, "custom.cellOptions").putObject("value");
  }

  private ArrayNode cell(String heading, String whenEmpty) {
    ArrayNode properties = writer.override("byName", heading);
    property(properties, "noValue").put("value", whenEmpty);
    property(properties, "custom.wrapHeaderText").put("value", true);
    return properties;
  }
}
