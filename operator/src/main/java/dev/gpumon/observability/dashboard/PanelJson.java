package dev.gpumon.observability.dashboard;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.query.Signal;
import java.util.List;

/** Writes one {@link Panel} in Grafana's JSON format, for {@link GrafanaJson}. */
final class PanelJson {
  /** A link to another dashboard keeps the data source, the cluster and the time range. */
  private static final String KEPT_IN_LINKS =
      "&${datasource:queryparam}&${cluster:queryparam}&${__url_time_range}";

  /** A table merges its rows by these labels. It hides them, unless they are among its columns. */
  private static final List<String> MERGE_LABELS =
      List.of("Time", "UUID", "GPU_I_ID", "gpu", "node", "result");

  private final ObjectNode json;
  private final Panel panel;
  private final ObjectNode defaults;
  private final ArrayNode overrides;

  private PanelJson(ObjectNode json, Panel panel) {
    this.json =
        json.put("type", panel.type().id)
            .put("title", panel.title())
            .put("description", panel.description());
    this.panel = panel;
    defaults = json.withObject("/fieldConfig/defaults").put("noValue", panel.whenEmpty());
    overrides = json.withArray("/fieldConfig/overrides");
  }

  static void write(ObjectNode json, Panel panel) {
    var writer = new PanelJson(json, panel);
    GrafanaJson.datasource(json);
    writer.targets();
    switch (panel.type()) {
      case STAT, ALARM -> writer.stat();
      case LINES -> writer.lines();
      case TABLE -> writer.table();
      case TIMELINE -> writer.timeline();
    }
  }

  private void targets() {
    boolean range = panel.type() == Panel.Type.LINES || panel.type() == Panel.Type.TIMELINE;
    ArrayNode targets = json.putArray("targets");
    for (Signal signal : panel.signals()) {
      targets
          .addObject()
          .put("refId", refId(targets.size() - 1))
          .put("expr", signal.query().text())
          .put("legendFormat", signal.name())
          .put("instant", !range)
          .put("range", range)
          .put("format", panel.type() == Panel.Type.TABLE ? "table" : "time_series");
    }
    if (panel.points() > 0) {
      json.put("maxDataPoints", panel.points());
    }
    if (panel.signals().stream().anyMatch(signal -> signal.name().endsWith(Signal.MIG))) {
      json.putArray("transformations")
          .addObject()
          .put("id", "renameByRegex")
          .putObject("options")
          .put("regex", "(.*) MIG ?")
          .put("renamePattern", "$1");
    }
    if (panel.type() != Panel.Type.TABLE) {
      defaults.put("unit", panel.signals().get(0).unit());
    }
  }

  private void stat() {
    // The base colour is not green, because it also colours the text of a panel with no data.
    ArrayNode steps = thresholds("text");
    if (panel.type() == Panel.Type.ALARM) {
      steps.addObject().put("color", "red").put("value", 1);
      nodeLink(override("byFrameRefID", "B").addObject(), "${__field.labels.node}");
    }
    if (!panel.states().isEmpty()) {
      states(defaults.putArray("mappings"));
    }
    boolean named = panel.signals().size() > 1 || panel.signals().get(0).name().contains("{{");
    json.putObject("options")
        .put("graphMode", "none")
        .put("colorMode", "value")
        .put("justifyMode", "auto")
        .put("orientation", "auto")
        .put("textMode", named ? "value_and_name" : "value")
        .put("wideLayout", true)
        .put("showPercentChange", false)
        .put("percentChangeColorMode", "standard")
        .putObject("reduceOptions")
        .putArray("calcs")
        .add("lastNotNull");
  }

  /** An axis starts at zero, and one for a ratio reaches at least 100%. */
  private void lines() {
    defaults.put("min", 0).putObject("color").put("mode", "palette-classic-by-name");
    ObjectNode custom = defaults.putObject("custom").put("showPoints", "never");
    if (panel.signals().get(0).unit().equals(Signal.RATIO)) {
      custom.put("axisSoftMax", 1);
    }
    legend(true).add("lastNotNull");
  }

  private void timeline() {
    if (panel.states().isEmpty()) {
      thresholds("orange");
    } else {
      // With thresholds, Grafana would show their ranges in place of the values.
      defaults.putObject("color").put("mode", "fixed").put("fixedColor", "orange");
      states(defaults.putArray("mappings"));
    }
    json.putObject("options")
        .put("showValue", panel.states().isEmpty() ? "never" : "auto")
        .put("mergeValues", true)
        .put("rowHeight", 0.9);
    var unused = legend(false);
  }

  private void table() {
    ArrayNode steps = json.putArray("transformations");
    steps.addObject().put("id", "merge").putObject("options");
    ObjectNode organize = steps.addObject().put("id", "organize").putObject("options");
    ObjectNode hidden = organize.putObject("excludeByName");
    ObjectNode order = organize.putObject("indexByName");
    ObjectNode names = organize.putObject("renameByName");
    MERGE_LABELS.forEach(key -> hidden.put(key, true));
    for (Column column : panel.columns()) {
      hidden.remove(column.label());
      order.put(column.label(), order.size());
      names.put(column.label(), column.heading());
      addLink(column, cell(column.heading(), "string"));
    }
    for (int i = 0; i < panel.signals().size(); i++) {
      Signal signal = panel.signals().get(i);
      String field = panel.signals().size() == 1 ? "Value" : "Value #" + refId(i);
      if (signal.name().isEmpty()) {
        hidden.put(field, true);
        continue;
      }
      order.put(field, order.size());
      names.put(field, signal.name());
      ArrayNode properties = cell(signal.name(), signal.unit());
      if (!panel.states().isEmpty()) {
        states(properties.addObject().put("id", "mappings").putArray("value"));
        properties
            .addObject()
            .put("id", "custom.cellOptions")
            .putObject("value")
            .put("type", "color-text");
      }
    }
    json.putObject("options").put("frameIndex", 0).put("showHeader", true);
    if (!panel.states().isEmpty()) {
      json.withArray("/options/sortBy")
          .addObject()
          .put("displayName", panel.signals().get(0).name())
          .put("desc", false);
    }
    defaults.putObject("custom").put("align", "auto").put("inspect", false).put("filterable", true);
  }

  private void addLink(Column column, ArrayNode properties) {
    if (column.equals(Column.NODE)) {
      nodeLink(properties.addObject(), "${__value.raw}");
    } else if (column.equals(Column.POD)) {
      link(
          properties.addObject(),
          "This pod",
          "/d/gpumon-pods?var-namespace=${__data.fields.Namespace}&var-pod=${__value.raw}");
    }
  }

  private ArrayNode cell(String heading, String unit) {
    ArrayNode properties = override("byName", heading);
    properties.addObject().put("id", "unit").put("value", unit);
    properties.addObject().put("id", "noValue").put("value", "-");
    return properties;
  }

  private ArrayNode override(String matcher, String value) {
    ObjectNode override = overrides.addObject();
    override.putObject("matcher").put("id", matcher).put("options", value);
    return override.putArray("properties");
  }

  private void states(ArrayNode mappings) {
    ObjectNode values = mappings.addObject().put("type", "value").putObject("options");
    panel
        .states()
        .forEach(
            (value, state) ->
                values
                    .putObject(value.toString())
                    .put("text", state.text())
                    .put("color", state.color()));
  }

  private ArrayNode thresholds(String baseColor) {
    defaults.putObject("color").put("mode", "thresholds");
    ArrayNode steps = defaults.putObject("thresholds").put("mode", "absolute").putArray("steps");
    steps.addObject().put("color", baseColor).putNull("value");
    return steps;
  }

  /** Writes the legend and the tooltip. Returns the list of figures to show beside each name. */
  private ArrayNode legend(boolean shown) {
    json.withObject("/options/tooltip").put("mode", "single").put("sort", "none");
    return json.withObject("/options/legend")
        .put("displayMode", "list")
        .put("placement", "bottom")
        .put("showLegend", shown)
        .putArray("calcs");
  }

  private static void nodeLink(ObjectNode property, String node) {
    link(property, "This node", "/d/gpumon-nodes?var-node=" + node);
  }

  private static void link(ObjectNode property, String title, String url) {
    property
        .put("id", "links")
        .putArray("value")
        .addObject()
        .put("title", title)
        .put("url", url + KEPT_IN_LINKS);
  }

  private static String refId(int index) {
    return Character.toString('A' + index);
  }
}
