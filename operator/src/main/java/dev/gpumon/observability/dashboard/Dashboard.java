package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;

/**
 * The description of one dashboard, which {@link GrafanaJson} writes in Grafana's format. Its first
 * row is open, and the others start collapsed.
 *
 * @param uid must never change, because links and bookmarks use it
 * @param range the time range that it opens with, such as "1h"
 */
record Dashboard(
    String uid,
    String title,
    String range,
    List<Variable> variables,
    List<Annotation> annotations,
    List<Section> rows) {
  /** A kind of event that is marked on all charts of the dashboard. */
  record Annotation(String name, String color, Signal events) {}

  /** A row of the dashboard. */
  record Section(String title, List<Panel> panels) {
    Section(String title, Panel... panels) {
      this(title, List.of(panels));
    }
  }

  /** Returns the annotations that most dashboards have. */
  static List<Annotation> gpuAnnotations(Scope scope) {
    var signals = new GpuSignals(scope);
    return List.of(
        new Annotation("XIDs", "red", signals.newXids()),
        new Annotation("Illegal processes", "orange", signals.newIllegalOwners()));
  }
}
