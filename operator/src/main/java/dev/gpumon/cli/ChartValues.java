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
import org.jspecify.annotations.Nullable;

/** What gpumon plan needs of the chart's values. Helm checks the rest. */
record ChartValues(
    InstallMode mode,
    NodeActions nodeActions,
    Admission prevention,
    boolean injectVoid,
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

  static ChartValues of(InstallMode mode, Settings settings) {
    return new ChartValues(
        mode,
        mode == InstallMode.Observe ? NodeActions.Disabled : NodeActions.Condition,
        Admission.Disabled,
        false,
        null,
        settings);
  }

  /** The file holds values, or a GpuMonitoring, which then goes with {@code otherwise}. */
  static ChartValues read(Path file, InstallMode otherwise) {
    List<JsonNode> objects = new ArrayList<>();
    Documents.eachObject(file, new Documents.Limit(1 << 20, 100_000, false), objects::add);
    if (objects.size() != 1 || objects.get(0).has("kind")) {
      return of(otherwise, Settings.of(GpuMonitoringFile.among(file, objects).getSpec()));
    }
    try {
      return parse(Documents.withoutNulls(objects.get(0)));
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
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
    InstallMode mode = value(values, "mode", InstallMode.class).orElse(InstallMode.Manage);
    var found =
        new ChartValues(
            mode,
            mode == InstallMode.Observe
                ? NodeActions.Disabled
                : value(values, "nodeActions", NodeActions.class).orElse(NodeActions.Condition),
            value(values, "prevention.mode", Admission.class).orElse(Admission.Disabled),
            value(values, "prevention.injectVoid", Boolean.class).orElse(false),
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

  enum Admission {
    Disabled,
    Warn,
    Deny
  }

  private static <T> Optional<T> value(JsonNode values, String name, Class<T> type) {
    return Optional.of(values.at("/" + name.replace('.', '/')))
        .filter(found -> !found.isMissingNode())
        .map(found -> Documents.bind(name, found, type));
  }
}
