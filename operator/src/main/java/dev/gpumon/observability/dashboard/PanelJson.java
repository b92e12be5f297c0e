package dev.gpumon.observability.dashboard;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.observability.query.Signal;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Writes one {@link Panel} in Grafana's JSON format, for {@link GrafanaJson}. */
final class PanelJson {

  final ObjectNode json;
  final Panel panel;
  final ObjectNode defaults;

  private PanelJson(ObjectNode json, Panel panel) {
    this.json =
        json.put("type", panel.type.id)
            .put("title", panel.title)
            .put("description", panel.description);
    this.panel = panel;
    defaults = json.withObject("/fieldConfig/defaults").put("noValue", panel.whenEmpty);
    json.withArray("/fieldConfig/overrides");
  }

  static void write(ObjectNode json, Panel panel) {
    var writer = new PanelJson(json, panel);
    GrafanaJson.datasource(json);
    writer.targets();
    switch (panel.type) {
      case STAT -> writer.stat();
      case LINES -> writer.lines();
      case TABLE -> new TableJson(writer).write();
      case TIMELINE -> writer.timeline();
    }
  }

  private void targets() {
    boolean range = panel.type == Panel.Type.LINES || panel.type == Panel.Type.TIMELINE;
    ArrayNode targets = json.putArray("targets");
    for (Signal signal :
        Stream.concat(panel.signals.stream(), Stream.ofNullable(panel.limit)).toList()) {
      targets
          .addObject()
          .put("refId", refId(targets.size() - 1))
          .put("expr", signal.query().text())
          .put("legendFormat", signal.name())
          .put("instant", !range)
          .put("range", range)
          .put("format", panel.type == Panel.Type.TABLE ? "table" : "time_series");
    }
    if (panel.points > 0) {
      json.put("maxDataPoints", panel.points);
    }
    if (panel.signals.stream().anyMatch(signal -> signal.name().endsWith(Signal.MIG))) {
      json.putArray("transformations")
          .addObject()
          .put("id", "renameByRegex")
          .putObject("options")
          .put("regex", "(.*) MIG ?")
          .put("renamePattern", "$1");
    }
    if (panel.type != Panel.Type.TABLE) {
      defaults.setAll(format(unit()));
      linkToSeries();
    }
  }

  private String unit() {
    return panel.signals.get(0).unit();
  }

  /** Grafana's unit and decimals for a signal's unit. */
  static ObjectNode format(String unit) {
    ObjectNode format = Documents.JSON.createObjectNode();
    return switch (unit) {
      case Signal.COUNT -> format.put("unit", "none").put("decimals", 0);
      case Signal.AMOUNT -> format.put("unit", "none").put("decimals", 1);
      case Signal.PER_SECOND -> format.put("unit", "short");
      case Signal.RATIO, "celsius", "watt" -> format.put("unit", unit).put("decimals", 0);
      default -> format.put("unit", unit);
    };
  }

  /** A line or a figure that is named after a pod or a node leads to it. */
  private void linkToSeries() {
    String legend = panel.signals.get(0).name();
    if (legend.contains("{{pod_name}}")) {
      Link.to("pod", "${__field.labels.pod_namespace}", "${__field.labels.pod_name}")
          .addTo(linksOfAllSeries());
    } else if (legend.contains("{{pod}}")) {
      Link.to("pod", "${__field.labels.namespace}", "${__field.labels.pod}")
          .addTo(linksOfAllSeries());
    } else if (legend.contains("{{node}}")) {
      Link.toNode("${__field.labels.node}").addTo(linksOfAllSeries());
    }
  }

  private ArrayNode linksOfAllSeries() {
    return property(override("byType", "number"), "links").putArray("value");
  }

  /** Of several figures, only the last can have the alarm. */
  private void stat() {
    // The base colour is not green, because it also colours the text of a panel with no data.
    defaults.putObject("color").put("mode", "thresholds");
    defaults.set("thresholds", thresholds("text", Map.of()));
    if (panel.alarm != null) {
      ArrayNode properties = override("byFrameRefID", refId(panel.signals.size() - 1));
      property(properties, "thresholds")
          .set("value", thresholds("text", Map.of(0.01, panel.alarm.color())));
      panel.alarm.link().addTo(property(properties, "links").putArray("value"));
    }
    if (!panel.states.isEmpty()) {
      states(defaults.putArray("mappings"));
    }
    boolean named =
        panel.captioned || panel.signals.size() > 1 || panel.signals.get(0).name().contains("{{");
    json.putObject("options")
        .put("graphMode", "none")
        .put("colorMode", "value")
        .put("justifyMode", "center")
        .put("orientation", "auto")
        .put("textMode", named ? "value_and_name" : "value")
        .put("wideLayout", false)
        .put("showPercentChange", false)
        .put("percentChangeColorMode", "standard")
        .putObject("reduceOptions")
        .putArray("calcs")
        .add("lastNotNull");
    json.withObject("/options/text").put("titleSize", 12).put("valueSize", named ? 26 : 32);
  }

  /** An axis starts at zero, except for a temperature, and reaches at least 1, which is 100%. */
  private void lines() {
    defaults.putObject("color").put("mode", "palette-classic");
    if (!unit().equals("celsius")) {
      defaults.put("min", 0);
    }
    ObjectNode custom =
        defaults
            .putObject("custom")
            .put("showPoints", "never")
            .put("axisSoftMax", 1)
            .put("axisLabel", unit().equals(Signal.PER_SECOND) ? "per second" : panel.axisLabel);
    if (panel.stacked) {
      custom
          .put("fillOpacity", 60)
          .put("lineInterpolation", "stepAfter")
          .putObject("stacking")
          .put("mode", "normal");
    }
    if (panel.limit != null) {
      ArrayNode properties = override("byFrameRefID", refId(panel.signals.size()));
      property(properties, "custom.lineStyle")
          .putObject("value")
          .put("fill", "dash")
          .putArray("dash")
          .add(8)
          .add(6);
      property(properties, "color")
          .putObject("value")
          .put("mode", "fixed")
          .put("fixedColor", "red");
      property(properties, "links").putArray("value");
    }
    // A list in the store's order would hide most of many lines, so those get a sorted table.
    ObjectNode legend = legend(/* shown= */ true);
    if (panel.width >= 12 && panel.signals.get(0).name().contains("{{")) {
      legend
          .put("displayMode", "table")
          .put("placement", "right")
          .put("sortBy", "Mean")
          .put("sortDesc", true)
          .putArray("calcs")
          .add("mean");
    }
  }

  private void timeline() {
    // With thresholds, Grafana would show their ranges in place of the values.
    defaults.putObject("color").put("mode", "fixed").put("fixedColor", "orange");
    if (!panel.states.isEmpty()) {
      states(defaults.putArray("mappings"));
    }
    json.putObject("options")
        .put("showValue", panel.states.isEmpty() ? "never" : "auto")
        .put("mergeValues", true)
        .put("rowHeight", 0.9);
    var unused = legend(/* shown= */ false);
  }

  /** Writes the legend and the tooltip, and returns the legend. */
  private ObjectNode legend(boolean shown) {
    json.withObject("/options/tooltip").put("mode", shown ? "multi" : "single").put("sort", "desc");
    ObjectNode legend =
        json.withObject("/options/legend")
            .put("displayMode", "list")
            .put("placement", "bottom")
            .put("showLegend", shown);
    legend.putArray("calcs");
    return legend;
  }

  /** Returns the list of properties for the fields that match. */
  ArrayNode override(String matcher, String value) {
    ObjectNode override = json.withArray("/fieldConfig/overrides").addObject();
    override.putObject("matcher").put("id", matcher).put("options", value);
    return override.putArray("properties");
  }

  static ObjectNode property(ArrayNode properties, String id) {
    return properties.addObject().put("id", id);
  }

  void states(ArrayNode mappings) {
    ObjectNode values = mappings.addObject().put("type", "value").putObject("options");
    panel.states.forEach(
        (value, state) ->
            values
                .putObject(value.toString())
                .put("text", state.text())
                .put("color", state.color()));
  }

  /** {@code colors} has each further colour by the value from which it applies. */
  static ObjectNode thresholds(String baseColor, Map<Double, String> colors) {
    ObjectNode thresholds = Documents.JSON.createObjectNode().put("mode", "absolute");
    ArrayNode steps = thresholds.putArray("steps");
    steps.addObject().put("color", baseColor).putNull("value");
    new TreeMap<>(colors)
        .forEach((from, color) -> steps.addObject().put("color", color).put("value", from));
    return thresholds;
  }

  static String refId(int index) {
    return Character.toString('A' + index);
  }
}
