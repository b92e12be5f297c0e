package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;

/**
 * A dashboard. Its first row is open, and the others start collapsed.
 *
 * @param uid links and bookmarks rely on it
 * @param range how far back it looks at first
 * @param annotations events to mark on its charts
 */
record Dashboard(
    String uid,
    String title,
    String range,
    List<Variable> variables,
    List<Signal> annotations,
    List<Section> rows) {
  record Section(String title, List<Panel> panels) {
    Section(String title, Panel... panels) {
      this(title, List.of(panels));
    }
  }

  /** The usual marks: XIDs and illegal processes. */
  static List<Signal> marks(Scope scope) {
    var signals = new GpuSignals(scope);
    return List.of(signals.newXids(), signals.illegalOwners());
  }
}
