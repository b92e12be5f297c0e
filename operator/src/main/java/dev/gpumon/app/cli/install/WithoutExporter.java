package dev.gpumon.app.cli.install;

import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.observability.rules.Alert;
import dev.gpumon.observability.rules.BuiltInAlerts;
import java.util.List;

/** The alerts and panels that do not work without a dcgm-exporter. Plan and status name them. */
public record WithoutExporter(List<String> alerts, List<String> panels) {
  public static WithoutExporter list() {
    return new WithoutExporter(
        BuiltInAlerts.all().stream()
            .filter(alert -> alert.query().needsExporter())
            .map(Alert::name)
            .toList(),
        Dashboards.needingExporter());
  }

  public String sentence() {
    return "Unless you run a dcgm-exporter yourself, the alerts "
        + String.join(", ", alerts)
        + " are off, and so are "
        + Cells.count(panels.size(), "panel")
        + ": "
        + Text.some(panels)
        + ". gpumon status -o json names them all. The use of MIG instances is not measured.";
  }
}
