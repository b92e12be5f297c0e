package dev.gpumon.app.cli.install;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.cli.install.ChartValues.PreventionMode;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads the file of gpumon plan -f, which holds either Helm values or a GpuMonitoring. */
final class ValuesFile {
  /** The top-level keys of the chart's values. */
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
          "metricsAuth",
          "nodeActions",
          "prevention",
          "operator",
          "agent",
          "forwarder",
          "admissionPolicies",
          "networkPolicy",
          "gpuMonitoring");

  private static final Documents.Limit LIMIT = new Documents.Limit(1 << 20, 100_000, false);

  private record PreventionSection(@Nullable PreventionMode mode, @Nullable Boolean injectVoid) {}

  private record AgentSection(@Nullable Boolean privileged, @Nullable String runtimeClassName) {}

  private record ImageSection(@Nullable String tag, @Nullable String digest) {}

  private record GpuMonitoringSection(@Nullable Boolean create) {}

  /** Each key is bound by itself, so that an error names it as the user wrote it. */
  private final JsonNode values;

  private ValuesFile(JsonNode values) {
    this.values = values;
  }

  /**
   * Returns the values that an install with this file would have. A GpuMonitoring says nothing of
   * the chart, and values may leave the GpuMonitoring to someone else. That part stays as it is.
   *
   * @param currentSpec is called only when it is needed, since the installed spec may be invalid
   */
  static ChartValues read(Path file, ChartValues current, Supplier<Settings> currentSpec) {
    List<JsonNode> objects = new ArrayList<>();
    Documents.eachObject(file, LIMIT, objects::add);
    if (objects.size() != 1 || objects.get(0).has("kind")) {
      return current.withSettings(Settings.of(GpuMonitoringFile.among(file, objects).getSpec()));
    }
    var values = new ValuesFile(Documents.withoutNulls(objects.get(0)));
    ChartValues parsed;
    boolean createsResource;
    try {
      parsed = values.parse(current.mode());
      createsResource = values.createsResource();
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
    return createsResource ? parsed : parsed.withSettings(currentSpec.get());
  }

  private ChartValues parse(InstallMode installedMode) {
    values.fieldNames().forEachRemaining(ValuesFile::requireKnownKey);
    InstallMode mode = mode().orElse(installedMode);
    JsonNode spec = values.path("gpuMonitoring").path("spec");
    GpuMonitoringFile.requireQuotedPrices(spec);
    var parsed =
        new ChartValues(
            mode,
            mode == InstallMode.Observe ? NodeActions.Disabled : nodeActions(),
            prevention(),
            agent(),
            value("metricsAuth", Boolean.class).orElse(ChartValues.DEFAULTS.metricsAuth()),
            image(),
            Settings.of(bind("gpuMonitoring.spec", spec, GpuMonitoringSpec.class).orElse(null)));
    boolean changesPods =
        parsed.prevention().injectVoid() || parsed.prevention().mode() == PreventionMode.Deny;
    if (mode == InstallMode.Observe && changesPods) {
      throw new BadInputException(
          "mode: Observe changes nobody's pods, so it cannot go with prevention.mode: Deny or"
              + " prevention.injectVoid");
    }
    return parsed;
  }

  private static void requireKnownKey(String key) {
    if (!KEYS.contains(key)) {
      throw new BadInputException(
          key
              + ": the chart has no such value. If this file is a GpuMonitoring, add kind:"
              + " GpuMonitoring");
    }
  }

  /** The chart's default is an empty text, which keeps the installed mode. */
  private Optional<InstallMode> mode() {
    return "".equals(values.path("mode").textValue())
        ? Optional.empty()
        : value("mode", InstallMode.class);
  }

  private NodeActions nodeActions() {
    return value("nodeActions", NodeActions.class).orElse(ChartValues.DEFAULTS.nodeActions());
  }

  private ChartValues.Prevention prevention() {
    PreventionSection written = section("prevention", PreventionSection.class);
    ChartValues.Prevention defaults = ChartValues.DEFAULTS.prevention();
    return new ChartValues.Prevention(
        requireNonNullElse(written.mode(), defaults.mode()),
        requireNonNullElse(written.injectVoid(), defaults.injectVoid()));
  }

  private ChartValues.Agent agent() {
    AgentSection written = section("agent", AgentSection.class);
    return new ChartValues.Agent(
        requireNonNullElse(written.privileged(), ChartValues.DEFAULTS.agent().privileged()),
        "".equals(written.runtimeClassName()) ? null : written.runtimeClassName());
  }

  private ChartValues.Image image() {
    ImageSection written = section("image", ImageSection.class);
    return new ChartValues.Image(
        requireNonNullElse(written.tag(), ""), requireNonNullElse(written.digest(), ""));
  }

  private boolean createsResource() {
    return requireNonNullElse(section("gpuMonitoring", GpuMonitoringSection.class).create(), true);
  }

  /** Binds the fields that the type names, and leaves the section's other fields to Helm. */
  private <T> T section(String key, Class<T> type) {
    JsonNode section = values.path(key);
    return Documents.bindKnown(
        key, section.isObject() ? section : Documents.JSON.createObjectNode(), type);
  }

  private <T> Optional<T> value(String key, Class<T> type) {
    return bind(key, values.path(key), type);
  }

  private static <T> Optional<T> bind(String name, JsonNode value, Class<T> type) {
    return value.isMissingNode()
        ? Optional.empty()
        : Optional.ofNullable(Documents.bind(name, value, type));
  }
}
