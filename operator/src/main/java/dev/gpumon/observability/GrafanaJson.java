package dev.gpumon.observability;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.support.Documents;
import java.util.List;

/** Writes panels in Grafana's dashboard format. */
final class GrafanaJson {
  private static final int COLUMNS = 24;

  private GrafanaJson() {}

  static Dashboards.Dashboard dashboard(
      String uid, String title, String rowTitle, List<Panel> panels) {
    ObjectNode root =
        JsonNodeFactory.instance
            .objectNode()
            .put("uid", uid)
            .put("title", title)
            .put("schemaVersion", 39)
            .put("editable", false)
            .put("timezone", "browser")
            .put("refresh", "1m");
    root.putArray("tags").add("gpumon");
    root.putObject("time").put("from", "now-12h").put("to", "now");
    root.putObject("annotations").putArray("list");
    variables(root.putObject("templating").putArray("list"));
    ArrayNode list = root.putArray("panels");
    ObjectNode row =
        list.addObject()
            .put("id", 1)
            .put("type", "row")
            .put("title", rowTitle)
            .put("collapsed", false);
    row.putObject("gridPos").put("x", 0).put("y", 0).put("w", COLUMNS).put("h", 1);
    row.putArray("panels");
    int x = 0;
    int y = 1;
    for (Panel panel : panels) {
      ObjectNode json = list.addObject().put("id", list.size());
      json.putObject("gridPos")
          .put("x", x)
          .put("y", y)
          .put("w", panel.width())
          .put("h", panel.type().height);
      panel(json, panel);
      x = (x + panel.width()) % COLUMNS;
      y += x == 0 ? panel.type().height : 0;
    }
    try {
      var indent = new DefaultIndenter("  ", "\n");
      return new Dashboards.Dashboard(
          uid,
          Documents.JSON
                  .writer(
                      new DefaultPrettyPrinter()
                          .withObjectIndenter(indent)
                          .withArrayIndenter(indent))
                  .writeValueAsString(root)
              + "\n");
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void variables(ArrayNode list) {
    list.addObject()
        .put("name", "datasource")
        .put("label", "Data source")
        .put("type", "datasource")
        .put("query", "prometheus");
    ObjectNode node =
        list.addObject()
            .put("name", "node")
            .put("label", "Node")
            .put("type", "query")
            .put("query", "label_values(" + Metric.SOURCE_UP.id() + ", node)")
            .put("refresh", 2)
            .put("sort", 1)
            .put("multi", true)
            .put("includeAll", true)
            .put("allValue", ".+");
    node.putObject("current").put("text", "All").put("value", "$__all");
    datasource(node);
  }

  private static void panel(ObjectNode json, Panel panel) {
    json.put("type", panel.type().id)
        .put("title", panel.title())
        .put("description", panel.description());
    datasource(json);
    ArrayNode targets = json.putArray("targets");
    boolean instant = panel.type() != Panel.Type.TIMELINE;
    for (Signal signal : panel.signals()) {
      targets
          .addObject()
          .put("refId", refId(targets.size() - 1))
          .put("expr", signal.query())
          .put("legendFormat", signal.name())
          .put("instant", instant)
          .put("range", !instant)
          .put("format", panel.type() == Panel.Type.TABLE ? "table" : "time_series");
    }
    ObjectNode fields = json.putObject("fieldConfig");
    ObjectNode defaults =
        fields
            .putObject("defaults")
            .put("unit", panel.signals().get(0).unit())
            .put("noValue", panel.whenEmpty());
    defaults.putObject("color").put("mode", "thresholds");
    // Never green: the base colour also paints the text of an empty panel.
    ArrayNode steps = defaults.putObject("thresholds").put("mode", "absolute").putArray("steps");
    steps.addObject().put("color", "text").putNull("value");
    if (panel.alarming()) {
      steps.addObject().put("color", "red").put("value", 1);
    }
    ArrayNode overrides = fields.putArray("overrides");
    switch (panel.type()) {
      case STAT ->
          json.putObject("options")
              .put("graphMode", "none")
              .put("colorMode", "value")
              .put("textMode", panel.signals().size() > 1 ? "value_and_name" : "value")
              .putObject("reduceOptions")
              .putArray("calcs")
              .add("lastNotNull");
      case TABLE -> table(json, panel, overrides);
      case TIMELINE -> json.putObject("options").put("showValue", "never").put("mergeValues", true);
    }
  }

  /** Each query gives a frame; they are merged by their labels into one row. */
  private static void table(ObjectNode json, Panel panel, ArrayNode overrides) {
    ArrayNode steps = json.putArray("transformations");
    steps.addObject().put("id", "merge").putObject("options");
    ObjectNode organize = steps.addObject().put("id", "organize").putObject("options");
    organize.putObject("excludeByName").put("Time", true).put("UUID", true);
    ObjectNode order = organize.putObject("indexByName");
    ObjectNode names = organize.putObject("renameByName");
    for (Panel.Column column : panel.labelColumns()) {
      order.put(column.label(), order.size());
      names.put(column.label(), column.heading());
      override(overrides, column.heading(), "string");
    }
    for (int i = 0; i < panel.signals().size(); i++) {
      Signal signal = panel.signals().get(i);
      String field = panel.signals().size() == 1 ? "Value" : "Value #" + refId(i);
      order.put(field, order.size());
      names.put(field, signal.name());
      override(overrides, signal.name(), signal.unit());
    }
  }

  private static void override(ArrayNode overrides, String heading, String unit) {
    ObjectNode override = overrides.addObject();
    override.putObject("matcher").put("id", "byName").put("options", heading);
    ArrayNode properties = override.putArray("properties");
    properties.addObject().put("id", "unit").put("value", unit);
    properties.addObject().put("id", "noValue").put("value", "-");
  }

  private static void datasource(ObjectNode parent) {
    parent.putObject("datasource").put("type", "prometheus").put("uid", "${datasource}");
  }

  private static String refId(int index) {
    return Character.toString('A' + index);
  }
}
