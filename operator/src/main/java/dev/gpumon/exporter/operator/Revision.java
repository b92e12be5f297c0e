package dev.gpumon.exporter.operator;

import dev.gpumon.base.Text;
import java.util.Set;

/**
 * One content of the exporter's CSV, and how it has fared.
 *
 * @param name that of its ConfigMap, which has a hash of the content
 */
record Revision(String name, String csv, Phase phase) {
  static Revision of(String csv) {
    return new Revision(
        ExporterState.FIXED_NAME + "-" + Text.hash(csv), csv, new Phase.Waiting(Set.of()));
  }

  /** False once someone has edited its ConfigMap. */
  boolean intact() {
    return name.equals(of(csv).name());
  }

  Revision in(Phase next) {
    return new Revision(name, csv, next);
  }

  boolean blamedUnder(String attempt) {
    return phase.blamed().filter(blame -> blame.attempt().equals(attempt)).isPresent();
  }
}
