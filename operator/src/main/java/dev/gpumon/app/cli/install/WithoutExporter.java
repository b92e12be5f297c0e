package dev.gpumon.app.cli.install;

import dev.gpumon.base.Text;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.observability.query.Signal.Needs;
import java.util.List;
import java.util.stream.Stream;

/**
 * What is off without a dcgm-exporter. Plan and status name it.
 *
 * @param alerts always empty, since every alert reads the agent. It is a field of status's JSON.
 */
public record WithoutExporter(List<String> alerts, List<String> panels) {
  /** {@code allHaveGpm} says that the agent is known to measure the activity of every card. */
  public static WithoutExporter on(boolean allHaveGpm) {
    Stream<String> activity =
        allHaveGpm ? Stream.of() : Dashboards.needing(Needs.GPM_OR_EXPORTER).stream();
    return new WithoutExporter(
        List.of(), Stream.concat(Dashboards.needing(Needs.EXPORTER).stream(), activity).toList());
  }

  public String sentence() {
    List<String> always = Dashboards.needing(Needs.EXPORTER);
    List<String> activity = panels.stream().filter(panel -> !always.contains(panel)).toList();
    String text =
        "Every alert works without one. Of the panels, only "
            + String.join(", ", always)
            + " needs one.";
    if (activity.isEmpty()) {
      return text;
    }
    return text
        + " On GPUs older than Hopper, the use of MIG instances and %d panels of activity also need one: %s."
            .formatted(activity.size(), Text.some(activity));
  }
}
