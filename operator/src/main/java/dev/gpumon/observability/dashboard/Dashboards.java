package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.query.Signal;
import java.util.List;

/**
 * The list of the Grafana dashboards that gpumon ships. The operator installs them, and
 * config/dashboards has generated copies. A new dashboard is one class in this package and one line
 * here.
 */
public final class Dashboards {
  /** A dashboard in Grafana's JSON format. */
  public record Rendered(String uid, String json) {}

  private static final List<Dashboard> BUILT =
      List.of(
          ClusterDashboard.build(),
          NodesDashboard.build(),
          PodsDashboard.build(),
          EfficiencyDashboard.build(),
          HostDashboard.build(),
          SchedulerDashboard.build());

  public static final List<Rendered> ALL =
      BUILT.stream()
          .map(dashboard -> new Rendered(dashboard.uid(), GrafanaJson.of(dashboard)))
          .toList();

  private Dashboards() {}

  /** Returns the titles of the panels that are empty without this. */
  public static List<String> needing(Signal.Needs what) {
    return BUILT.stream()
        .flatMap(dashboard -> dashboard.rows().stream())
        .flatMap(row -> row.panels().stream())
        .filter(panel -> panel.needs() == what)
        .map(panel -> panel.title)
        .distinct()
        .toList();
  }
}
