package dev.gpumon.controller.plan;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.dcgm.MetricsCsv;
import io.fabric8.kubernetes.api.model.Container;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Whether the exporter's pods really run on our metrics. */
final class Rollout {
  private static final String TYPE = "ExporterRolledOut";
  private static final String MOUNT = "/etc/dcgm-exporter/" + MetricsCsv.KEY;
  private static final Pattern OVERRIDING_ARGUMENT =
      Pattern.compile("--?(f|collectors|m|configmap-data)([= ].*)?");

  private Rollout() {}

  static Finding finding(String configMap, ExporterPods exporter) {
    int desired = exporter.desired();
    if (desired == 0) {
      return new Finding(TYPE, null, "NoExporterPods", "The GPU Operator runs no exporter pod.");
    }
    Optional<String> override =
        exporter
            .container()
            .filter(container -> exporter.templateMounts(configMap))
            .flatMap(Rollout::override);
    if (override.isPresent()) {
      return new Finding(
          TYPE,
          false,
          "Overridden",
          "The exporter ignores our metrics because of "
              + override.get()
              + ". Remove it from the ClusterPolicy's dcgmExporter.");
    }
    int updated = exporter.readyOn(configMap);
    return new Finding(
        TYPE,
        updated >= desired,
        updated >= desired ? "Complete" : "InProgress",
        updated + " of " + desired + " exporter pods are Ready on " + configMap + ".");
  }

  private static Optional<String> override(Container container) {
    Stream<String> variables =
        container.getEnv().stream()
            .filter(
                variable ->
                    switch (variable.getName()) {
                      case "DCGM_EXPORTER_COLLECTORS" -> !MOUNT.equals(variable.getValue());
                      case "DCGM_EXPORTER_CONFIGMAP_DATA" ->
                          !Set.of("", "none").contains(requireNonNullElse(variable.getValue(), ""));
                      default -> false;
                    })
            .map(variable -> "the variable " + variable.getName());
    boolean namesOurs = container.getArgs().stream().anyMatch(argument -> argument.endsWith(MOUNT));
    Stream<String> arguments =
        container.getArgs().stream()
            .filter(argument -> !namesOurs && OVERRIDING_ARGUMENT.matcher(argument).matches())
            .map(argument -> "the argument " + argument);
    return Stream.concat(variables, arguments).findFirst();
  }
}
