package dev.gpumon.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.GpuMonitoringFile;
import dev.gpumon.api.GpuMonitoringSpec;
import dev.gpumon.api.InstallMode;
import dev.gpumon.api.NodeActions;
import dev.gpumon.api.Settings;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Documents;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** What gpumon plan needs of the chart's values. Helm checks the rest. */
record ChartValues(
    InstallMode mode,
    NodeActions nodeActions,
    Admission prevention,
    boolean injectVoid,
    boolean privileged,
    @Nullable String runtimeClass,
    Settings settings) {
  static final Set<String> KEYS =
      Set.of(
          "global",
          "enabled",
          "mode",
          "image",
          "imagePullSecrets",
          "commonLabels",
          "podAnnotations",
          "logLevel",
          "nodeActions",
          "prevention",
          "operator",
          "agent",
          "forwarder",
          "admissionPolicies",
          "networkPolicy",
          "gpuMonitoring");

  static final ChartValues DEFAULTS =
      new ChartValues(
          InstallMode.Manage,
          NodeActions.Condition,
          Admission.Disabled,
          false,
          true,
          null,
          Settings.of(null));

  enum Admission {
    Disabled,
    Warn,
    Deny
  }

  /** As the chart has passed them to an operator with these arguments. */
  static ChartValues of(List<String> arguments) {
    var operator = new OperatorCommand();
    new CommandLine(operator)
        .setUnmatchedArgumentsAllowed(true)
        .setExpandAtFiles(false)
        .parseArgs(arguments.toArray(String[]::new));
    return new ChartValues(
        operator.options.mode,
        operator.nodeActions,
        Admission.Disabled,
        false,
        !operator.options.unprivileged,
        operator.options.runtimeClass,
        DEFAULTS.settings());
  }

  ChartValues with(Settings spec) {
    return new ChartValues(
        mode, nodeActions, prevention, injectVoid, privileged, runtimeClass, spec);
  }

  /**
   * The file holds values or a GpuMonitoring. What it cannot speak of stays as in {@code chart} and
   * {@code spec}, which is asked only then, since the installed one may be invalid.
   */
  static ChartValues read(Path file, ChartValues chart, Supplier<Settings> spec) {
    List<JsonNode> objects = new ArrayList<>();
    Documents.eachObject(file, new Documents.Limit(1 << 20, 100_000, false), objects::add);
    if (objects.size() != 1 || objects.get(0).has("kind")) {
      return chart.with(Settings.of(GpuMonitoringFile.among(file, objects).getSpec()));
    }
    JsonNode values = Documents.withoutNulls(objects.get(0));
    ChartValues parsed;
    try {
      parsed = parse(values);
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
    return values.at("/gpuMonitoring/create").asBoolean(true) ? parsed : parsed.with(spec.get());
  }

  private static ChartValues parse(JsonNode values) {
    values
        .fieldNames()
        .forEachRemaining(
            key -> {
              if (!KEYS.contains(key)) {
                throw new BadInputException(
                    key + ": the chart has no such value, and a GpuMonitoring would have a kind");
              }
            });
    InstallMode mode = value(values, "mode", InstallMode.class).orElse(DEFAULTS.mode());
    var found =
        new ChartValues(
            mode,
            mode == InstallMode.Observe
                ? NodeActions.Disabled
                : value(values, "nodeActions", NodeActions.class).orElse(DEFAULTS.nodeActions()),
            value(values, "prevention.mode", Admission.class).orElse(DEFAULTS.prevention()),
            value(values, "prevention.injectVoid", Boolean.class).orElse(DEFAULTS.injectVoid()),
            value(values, "agent.privileged", Boolean.class).orElse(DEFAULTS.privileged()),
            value(values, "agent.runtimeClassName", String.class)
                .filter(name -> !name.isEmpty())
                .orElse(null),
            Settings.of(value(values, "gpuMonitoring.spec", GpuMonitoringSpec.class).orElse(null)));
    if (mode == InstallMode.Observe
        && (found.injectVoid() || found.prevention() == Admission.Deny)) {
      throw new BadInputException(
          "mode: Observe changes nobody's pods, so it cannot go with prevention.mode: Deny or"
              + " prevention.injectVoid");
    }
    return found;
  }

  private static <T> Optional<T> value(JsonNode values, String name, Class<T> type) {
    return Optional.of(values.at("/" + name.replace('.', '/')))
        .filter(found -> !found.isMissingNode())
        .map(found -> Documents.bind(name, found, type));
  }
}
