package dev.gpumon.controller.plan;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.support.Documents;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.ArrayList;
import java.util.List;

/**
 * One object for each dashboard: a ConfigMap for Grafana's sidecar, or a resource for its operator.
 */
final class DashboardPlanner {
  static final String COMPONENT = "dashboard";
  static final String CONDITION = "DashboardsDelivered";

  private DashboardPlanner() {}

  static Part plan(Settings settings, Install install, Cluster cluster) {
    if (!settings.dashboards()) {
      return Part.of(List.of());
    }
    JsonNode selector = settings.grafanaSelector();
    if (selector != null && !cluster.serves(Kind.GRAFANA_DASHBOARD)) {
      return new Part(
          List.of(),
          List.of(
              new Finding(
                  CONDITION,
                  false,
                  "CrdMissing",
                  "spec.dashboards.instanceSelector is set, and there is no GrafanaDashboard CRD."
                      + " It will be picked up when it appears.")));
    }
    List<HasMetadata> objects = new ArrayList<>();
    for (Dashboards.Rendered dashboard : Dashboards.ALL) {
      // A GrafanaDashboard's selector cannot be changed, so a new one makes a new object.
      String name =
          dashboard.uid().replaceFirst("-", "-dashboard-")
              + (selector == null ? "" : "-" + Text.hash(selector.toString()));
      ObjectMeta metadata =
          Metadata.of(install.namespace(), name, COMPONENT, settings.dashboardLabels())
              .withAnnotations(settings.dashboardAnnotations())
              .build();
      // The sidecar puts every key in one folder, so ours carry the uid.
      objects.add(
          selector == null
              ? new ConfigMapBuilder()
                  .withMetadata(metadata)
                  .addToData(dashboard.uid() + ".json", dashboard.json())
                  .build()
              : Kind.GRAFANA_DASHBOARD.object(
                  metadata,
                  Documents.JSON
                      .createObjectNode()
                      .put("allowCrossNamespaceImport", true)
                      .put("json", dashboard.json())
                      .set("instanceSelector", selector)));
    }
    return Part.of(objects);
  }
}
