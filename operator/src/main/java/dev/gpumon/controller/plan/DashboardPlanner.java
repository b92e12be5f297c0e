package dev.gpumon.controller.plan;

import dev.gpumon.api.Settings;
import dev.gpumon.observability.Dashboards;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/** One ConfigMap for each dashboard, as Grafana's sidecar wants them. */
final class DashboardPlanner {
  private DashboardPlanner() {}

  static List<HasMetadata> objects(Settings settings, Install install) {
    if (!settings.dashboards()) {
      return List.of();
    }
    return Dashboards.ALL.stream()
        .<HasMetadata>map(
            dashboard ->
                new ConfigMapBuilder()
                    .withMetadata(
                        Metadata.of(
                                install.namespace(),
                                dashboard.uid().replaceFirst("-", "-dashboard-"),
                                "dashboard",
                                settings.dashboardLabels())
                            .withAnnotations(settings.dashboardAnnotations())
                            .build())
                    // The sidecar puts every key in one folder, so ours carry the uid.
                    .addToData(dashboard.uid() + ".json", dashboard.json())
                    .build())
        .toList();
  }
}
