package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.Container;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds arguments and variables of the exporter's container that undo what the GPU Operator sets.
 * Users add them in the ClusterPolicy. We change none of them, and name them in the condition
 * ExporterOverridden.
 */
final class DaemonSetOverrides {
  static final String CONDITION = "ExporterOverridden";

  private static final String CSV_PATH = "/etc/dcgm-exporter/" + MetricsCsv.KEY;

  /**
   * One setting of the exporter, which takes it as a variable or as a flag.
   *
   * @param flags a regular expression for the flag's short and long names
   * @param harmless a regular expression for the values that do no harm
   * @param effect what any other value does, for the condition's message
   */
  private record Setting(String variable, String flags, String harmless, String effect) {}

  private static final List<Setting> CSV_SETTINGS =
      List.of(
          new Setting(
              "DCGM_EXPORTER_COLLECTORS",
              "f|collectors",
              Pattern.quote(CSV_PATH),
              "our metrics are ignored"),
          new Setting(
              "DCGM_EXPORTER_CONFIGMAP_DATA",
              "m|configmap-data",
              "|none",
              "our metrics are ignored"));
  private static final List<Setting> OTHER_SETTINGS =
      List.of(
          new Setting(
              "DCGM_EXPORTER_LISTEN",
              "a|address",
              "(0\\.0\\.0\\.0|\\[::])?:9400",
              "it is not served on port 9400"),
          new Setting(
              "DCGM_EXPORTER_KUBERNETES",
              "k|kubernetes",
              "(?i)true|t|1",
              "its series name no pod"));

  private DaemonSetOverrides() {}

  /** Names the argument or variable that makes the exporter read another CSV than ours, if any. */
  static Optional<String> ofCsv(ExporterPods exporter) {
    return csvSettings(exporter)
        .flatMap(setting -> findOverride(setting, exporter).stream())
        .findFirst();
  }

  /** The condition exists only while something is overridden. */
  static Optional<ConditionUpdate> condition(ExporterPods exporter) {
    String sentences =
        Stream.concat(csvSettings(exporter), OTHER_SETTINGS.stream())
            .flatMap(setting -> explain(setting, exporter).stream())
            .collect(joining(" "));
    return sentences.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new ConditionUpdate(
                CONDITION, true, "Overridden", sentences + " Remove that from spec.dcgmExporter."));
  }

  private static Optional<String> explain(Setting setting, ExporterPods exporter) {
    return findOverride(setting, exporter)
        .map(override -> "Because of " + override + ", " + setting.effect() + ".");
  }

  /** Which CSV the exporter reads matters to us only while it mounts one of ours. */
  private static Stream<Setting> csvSettings(ExporterPods exporter) {
    return MetricsConfigMaps.isOurs(exporter.nextConfigMap())
        ? CSV_SETTINGS.stream()
        : Stream.empty();
  }

  /** As in the exporter, an argument wins over a variable, and the last of each kind counts. */
  private static Optional<String> findOverride(Setting setting, ExporterPods exporter) {
    Container container = exporter.container().orElseGet(Container::new);
    Matcher argument =
        Pattern.compile(
                ".*(?:^| )(?<flag>--?(?:"
                    + setting.flags()
                    + "))(?:[= ](?!-)(?<value>\\S*))?(?: .*)?")
            .matcher(String.join(" ", container.getArgs()));
    if (argument.matches()) {
      return requireNonNullElse(argument.group("value"), "true").matches(setting.harmless())
          ? Optional.empty()
          : Optional.of("the argument " + argument.group("flag"));
    }
    return container.getEnv().stream()
        .filter(variable -> variable.getName().equals(setting.variable()))
        .reduce((earlier, later) -> later)
        .filter(
            variable -> !requireNonNullElse(variable.getValue(), "").matches(setting.harmless()))
        .map(variable -> "the variable " + variable.getName());
  }
}
