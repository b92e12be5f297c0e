package dev.gpumon.observability.dashboard;

import java.util.List;
import java.util.stream.Stream;

/** The dashboards that we ship. */
public final class Dashboards {
  /** A dashboard, ready for Grafana. */
  public record Rendered(String uid, String json) {}

  public static final List<Rendered> ALL =
      Stream.of(
              ClusterDashboard.build(),
              NodesDashboard.build(),
              PodsDashboard.build(),
              EfficiencyDashboard.build(),
              HostDashboard.build(),
              SchedulerDashboard.build())
          .map(dashboard -> new Rendered(dashboard.uid(), GrafanaJson.of(dashboard)))
          .toList();

  private Dashboards() {}
}
