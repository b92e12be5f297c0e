package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.Container;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Settings on the live DaemonSet that undo what the GPU Operator sets. */
final class DaemonSetOverrides {
  static final String CONDITION = "ExporterOverridden";

  private static final String MOUNT = "/etc/dcgm-exporter/" + MetricsCsv.KEY;

  /** One setting, as a variable and as flags, and the values that do no harm. */
  private record Setting(String variable, String flags, String harmless, String effect) {}

  private static final List<Setting> FILE =
      List.of(
          new Setting(
              "DCGM_EXPORTER_COLLECTORS",
              "f|collectors",
              Pattern.quote(MOUNT),
              "our metrics are ignored"),
          new Setting(
              "DCGM_EXPORTER_CONFIGMAP_DATA",
              "m|configmap-data",
              "|none",
              "our metrics are ignored"));
  private static final List<Setting> OTHERS =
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

  static Optional<String> ofFile(ExporterPods exporter) {
    return fileSettings(exporter)
        .flatMap(setting -> culprit(setting, exporter).stream())
        .findFirst();
  }

  /** A condition, only while something is overridden. */
  static Optional<ConditionUpdate> finding(ExporterPods exporter) {
    String all =
        Stream.concat(fileSettings(exporter), OTHERS.stream())
            .flatMap(
                setting ->
                    culprit(setting, exporter)
                        .map(culprit -> "Because of " + culprit + ", " + setting.effect() + ".")
                        .stream())
            .collect(joining(" "));
    return all.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new ConditionUpdate(
                CONDITION, true, "Overridden", all + " Remove that from spec.dcgmExporter."));
  }

  private static Stream<Setting> fileSettings(ExporterPods exporter) {
    return ExporterState.isOurs(exporter.nextConfigMap()) ? FILE.stream() : Stream.empty();
  }

  /** An argument wins over a variable. */
  private static Optional<String> culprit(Setting setting, ExporterPods exporter) {
    Container container = exporter.container().orElseGet(Container::new);
    Matcher argument =
        Pattern.compile(".*(?:^| )(--?(?:" + setting.flags() + "))(?:[= ](?!-)(\\S*))?(?: .*)?")
            .matcher(String.join(" ", container.getArgs()));
    if (argument.matches()) {
      return requireNonNullElse(argument.group(2), "true").matches(setting.harmless())
          ? Optional.empty()
          : Optional.of("the argument " + argument.group(1));
    }
    return container.getEnv().stream()
        .filter(variable -> variable.getName().equals(setting.variable()))
        .reduce((earlier, later) -> later)
        .filter(
            variable -> !requireNonNullElse(variable.getValue(), "").matches(setting.harmless()))
        .map(variable -> "the variable " + variable.getName());
  }
}
