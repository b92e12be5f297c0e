package dev.gpumon.observability.dashboard;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import java.util.regex.Pattern;

/**
 * Writes a {@link Dashboard} in Grafana's JSON format, and places its panels on the grid. Each
 * panel gets one line of the file, so that a diff is readable.
 */
final class GrafanaJson {
  private static final int COLUMNS = 24;
  private static final String TAG = "gpumon";

  /** Matches the start of a variable, an annotation or a panel. */
  private static final Pattern START_OF_LINE =
      Pattern.compile("\\{\"(name|id)\":(\"\\w+\",\"(label|enable)\"|[0-9])");

  // The next free place on the grid, and the bottom edge of all that has been placed.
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
    root.putArray("tags").add(TAG);
    root.putObject("time").put("from", "now-" + dashboard.range()).put("to", "now");
    menuOfOurDashboards(root.putArray("links").addObject());
    ArrayNode annotations = root.putObject("annotations").putArray("list");
    dashboard.annotations().forEach(each -> annotation(annotations.addObject(), each));
    ArrayNode variables = root.putObject("templating").putArray("list");
    datasourceVariable(variables.addObject());
    dashboard.variables().forEach(variable -> variable(variables.addObject(), variable));
    new GrafanaJson().rows(root.putArray("panels"), dashboard);
    return START_OF_LINE.matcher(root.toString()).replaceAll("\n$0") + "\n";
  }

  private static void menuOfOurDashboards(ObjectNode link) {
    link.put("title", "GPUs")
        .put("type", "dashboards")
        .put("icon", "dashboard")
        .put("tooltip", "")
        .put("asDropdown", true)
        .put("targetBlank", false)
        .put("includeVars", true)
        .put("keepTime", true)
        .putArray("tags")
        .add(TAG);
  }

  private static void datasourceVariable(ObjectNode json) {
    json.put("name", "datasource")
        .put("label", "Data source")
        .put("type", "datasource")
        .put("query", "prometheus");
    // Without a current value, Grafana takes the first data source by name, not the default one.
    json.putObject("current").put("text", "default").put("value", "default");
  }

  static void datasource(ObjectNode parent) {
    parent.putObject("datasource").put("type", "prometheus").put("uid", "${datasource}");
  }

  private void rows(ArrayNode list, Dashboard dashboard) {
    for (Dashboard.Section section : dashboard.rows()) {
      boolean collapsed = !list.isEmpty();
      ObjectNode row =
          place(list, Panel.idOf("row", section.title()), COLUMNS, 1)
              .put("type", "row")
              .put("title", section.title())
              .put("collapsed", collapsed);
      ArrayNode inside = row.putArray("panels");
      ObjectNode last = row;
      for (Panel panel : section.panels()) {
        last =
            place(
                collapsed ? inside : list,
                Panel.idOf(panel.type.id, panel.title),
                panel.width,
                panel.height);
        PanelJson.write(last, panel);
      }
      // The last panel takes what is left of its line.
      ObjectNode place = last.withObjectProperty("gridPos");
      place.put("w", COLUMNS - place.get("x").asInt());
    }
  }

  private ObjectNode place(ArrayNode list, int id, int width, int height) {
    if (x + width > COLUMNS) {
      x = 0;
      y = bottom;
    }
    ObjectNode json = list.addObject().put("id", id);
    json.putObject("gridPos").put("x", x).put("y", y).put("w", width).put("h", height);
    x += width;
    bottom = Math.max(bottom, y + height);
    return json;
  }

  private static void annotation(ObjectNode json, Dashboard.Annotation annotation) {
    json.put("name", annotation.name())
        .put("enable", true)
        .put("iconColor", annotation.color())
        .put("expr", annotation.events().query().text())
        .put("titleFormat", annotation.events().name())
        .put("tagKeys", "node")
        .put("step", "2m");
    datasource(json);
  }

  private static void variable(ObjectNode json, Variable variable) {
    json.put("name", variable.name())
        .put("label", variable.label())
        .put(
            "description",
            variable.name().equals("cluster")
                ? "It has values only if your series have the label cluster."
                : "")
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
