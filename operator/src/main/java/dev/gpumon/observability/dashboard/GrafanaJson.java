package dev.gpumon.observability.dashboard;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.observability.query.Signal;

/** Writes a dashboard in Grafana's format, one panel to a line. */
final class GrafanaJson {
  private static final int COLUMNS = 24;

  private int lastId;
  private int x;
  private int y;
  private int bottom;

  private GrafanaJson() {}

  static String of(Dashboard dashboard) {
    ObjectNode root =
        Documents.JSON
            .createObjectNode()
            .put("uid", dashboard.uid())
            .put("title", dashboard.title())
            .put("schemaVersion", 39)
            .put("editable", false)
            .put("timezone", "browser")
            .put("refresh", "1m")
            .put("graphTooltip", 1);
    root.putArray("tags").add("gpumon");
    root.putObject("time").put("from", "now-" + dashboard.range()).put("to", "now");
    link(root.putArray("links"), "GPUs", "dashboards")
        .put("asDropdown", true)
        .put("includeVars", true)
        .put("keepTime", true)
        .withArray("/tags")
        .add("gpumon");
    ArrayNode marks = root.putObject("annotations").putArray("list");
    dashboard.annotations().forEach(signal -> annotation(marks, signal));
    ArrayNode variables = root.putObject("templating").putArray("list");
    variables
        .addObject()
        .put("name", "datasource")
        .put("label", "Data source")
        .put("type", "datasource")
        .put("query", "prometheus")
        // Without it, Grafana takes the first by name.
        .putObject("current")
        .put("text", "default")
        .put("value", "default");
    dashboard.variables().forEach(variable -> variable(variables.addObject(), variable));
    new GrafanaJson().rows(root.putArray("panels"), dashboard);
    return root.toString()
            .replaceAll("\\{\"(name|id)\":(\"\\w+\",\"(label|enable)\"|[0-9])", "\n$0")
        + "\n";
  }

  static ObjectNode link(ArrayNode links, String title, String type) {
    ObjectNode link =
        links
            .addObject()
            .put("title", title)
            .put("type", type)
            .put("icon", "dashboard")
            .put("tooltip", "")
            .put("asDropdown", false)
            .put("targetBlank", false)
            .put("includeVars", false)
            .put("keepTime", false);
    link.putArray("tags");
    return link;
  }

  static void datasource(ObjectNode parent) {
    parent.putObject("datasource").put("type", "prometheus").put("uid", "${datasource}");
  }

  private void rows(ArrayNode list, Dashboard dashboard) {

    for (Dashboard.Section section : dashboard.rows()) {
      boolean collapsed = !list.isEmpty();
      ObjectNode row =
          place(list, COLUMNS, 1)
              .put("type", "row")
              .put("title", section.title())
              .put("collapsed", collapsed);
      ArrayNode inside = row.putArray("panels");
      for (Panel panel : section.panels()) {
        ObjectNode json = place(collapsed ? inside : list, panel.width(), panel.type().height);
        PanelJson.write(json, panel);
      }
    }
  }

  private ObjectNode place(ArrayNode list, int width, int height) {
    if (x + width > COLUMNS) {
      x = 0;
      y = bottom;
    }
    ObjectNode json = list.addObject().put("id", ++lastId);
    json.putObject("gridPos").put("x", x).put("y", y).put("w", width).put("h", height);
    x += width;
    bottom = Math.max(bottom, y + height);
    return json;
  }

  private static void annotation(ArrayNode list, Signal signal) {
    boolean xid = signal.name().startsWith("XID");
    datasource(
        list.addObject()
            .put("name", xid ? "XIDs" : "Illegal processes")
            .put("enable", true)
            .put("iconColor", xid ? "red" : "orange")
            .put("expr", signal.query().text())
            .put("titleFormat", signal.name())
            .put("tagKeys", "node")
            .put("step", "2m"));
  }

  private static void variable(ObjectNode json, Variable variable) {
    json.put("name", variable.name())
        .put("label", variable.label())
        .put("type", "query")
        .put("query", variable.query())
        .put("hide", 0)
        .put("refresh", 2)
        .put("sort", 1)
        .put("multi", true)
        .put("includeAll", true)
        .put("allValue", ".*")
        .putObject("current")
        .put("text", "All")
        .put("value", "$__all");
    datasource(json);
  }
}
