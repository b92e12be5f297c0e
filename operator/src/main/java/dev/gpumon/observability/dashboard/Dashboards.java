package dev.gpumon.observability.dashboard;

import java.util.List;

/** The dashboards that we ship. */
public final class Dashboards {
  /** A dashboard, ready for Grafana. */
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

  /** The titles of the panels that are empty without dcgm-exporter. */
  public static List<String> needingExporter() {
    return BUILT.stream()
        .flatMap(dashboard -> dashboard.rows().stream())
        .flatMap(row -> row.panels().stream())
        .filter(
            panel -> panel.signals().stream().allMatch(signal -> signal.query().needsExporter()))
        .map(Panel::title)
        .distinct()
        .toList();
  }
}
