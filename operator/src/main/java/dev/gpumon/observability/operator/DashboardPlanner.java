package dev.gpumon.observability.operator;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.ObjectMetadata;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.ArrayList;
import java.util.List;

/**
 * Plans one object for each dashboard: a ConfigMap for Grafana's sidecar, or a GrafanaDashboard for
 * the Grafana Operator. The operator's install part applies them.
 */
public final class DashboardPlanner {
  public static final String COMPONENT = "dashboard";
  public static final String CONDITION = "DashboardsDelivered";

  private DashboardPlanner() {}

  public static DesiredObjects plan(Settings settings, ChartSettings chart, InstallState cluster) {
    if (!settings.dashboards()) {
      return DesiredObjects.of(List.of());
    }
    JsonNode selector = settings.grafanaSelector();
    if (selector != null && !cluster.serves(ForeignKind.GRAFANA_DASHBOARD)) {
      return new DesiredObjects(
          List.of(),
          List.of(
              new ConditionUpdate(
                  CONDITION,
                  false,
                  "CrdMissing",
                  "spec.dashboards.instanceSelector is set, and there is no GrafanaDashboard CRD."
                      + " It will be picked up when it appears.")));
    }
    // The selector of a GrafanaDashboard cannot be changed, so a new selector needs a new name.
    String suffix = selector == null ? "" : "-" + Text.hash(selector.toString());
    List<HasMetadata> objects = new ArrayList<>();
    for (Dashboards.Rendered dashboard : Dashboards.ALL) {
      String name = dashboard.uid().replaceFirst("-", "-dashboard-") + suffix;
      ObjectMeta metadata =
          ObjectMetadata.of(chart.namespace(), name, COMPONENT, settings.dashboardLabels())
              .withAnnotations(settings.dashboardAnnotations())
              .build();
      objects.add(
          selector == null
              ? configMap(metadata, dashboard)
              : grafanaDashboard(metadata, dashboard, selector));
    }
    return DesiredObjects.of(objects);
  }

  private static HasMetadata configMap(ObjectMeta metadata, Dashboards.Rendered dashboard) {
    // The sidecar writes the keys of all ConfigMaps into one folder, so ours must be unique.
    return new ConfigMapBuilder()
        .withMetadata(metadata)
        .addToData(dashboard.uid() + ".json", dashboard.json())
        .build();
  }

  private static HasMetadata grafanaDashboard(
      ObjectMeta metadata, Dashboards.Rendered dashboard, JsonNode selector) {
    return ForeignKind.GRAFANA_DASHBOARD.object(
        metadata,
        Documents.JSON
            .createObjectNode()
            .put("allowCrossNamespaceImport", true)
            .put("json", dashboard.json())
            .set("instanceSelector", selector));
  }
}
