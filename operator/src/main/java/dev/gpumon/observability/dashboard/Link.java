package dev.gpumon.observability.dashboard;

import com.fasterxml.jackson.databind.node.ArrayNode;

/** A link to one of our dashboards. It keeps the data source, the cluster and the time range. */
record Link(String title, String url) {

  private static final String KEPT =
      "&${datasource:queryparam}&${cluster:queryparam}&${__url_time_range}";

  /** Opens one table by itself, with all the variables that are chosen now. */
  static Link toTable(String dashboard, String title) {
    return new Link(
        title,
        "/d/gpumon-%s?viewPanel=%d&${__all_variables}&${__url_time_range}"
            .formatted(dashboard, Panel.idOf(Panel.Type.TABLE.id, title)));
  }

  /** Each of these takes Grafana's expression for a value, such as that of the cell. */
  static Link toNode(String node) {
    return new Link("This node", "/d/gpumon-nodes?var-node=" + node + KEPT);
  }

  static Link toNamespace(String namespace) {
    return new Link("This namespace", "/d/gpumon-pods?var-namespace=" + namespace + KEPT);
  }

  /** {@code variable} is pod or workload. */
  static Link to(String variable, String namespace, String name) {
    return new Link(
        "This " + variable,
        "/d/gpumon-pods?var-namespace=%s&var-%s=%s".formatted(namespace, variable, name) + KEPT);
  }

  void addTo(ArrayNode links) {
    links.addObject().put("title", title).put("url", url);
  }
}
