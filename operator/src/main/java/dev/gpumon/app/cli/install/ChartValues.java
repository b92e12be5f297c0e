package dev.gpumon.app.cli.install;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.cli.daemon.OperatorCommand;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.prevention.Prevention;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;

/**
 * What gpumon plan needs of the chart's values. Helm checks the rest.
 *
 * @param imageTag empty unless the values pin one, as is the digest
 */
record ChartValues(
    InstallMode mode,
    NodeActions nodeActions,
    Admission prevention,
    boolean injectVoid,
    boolean privileged,
    @Nullable String runtimeClass,
    boolean metricsAuth,
    String imageTag,
    String imageDigest,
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
          "metricsAuth",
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
          true,
          "",
          "",
          Settings.of(null));

  enum Admission {
    Disabled,
    Warn,
    Deny
  }

  /** Of the chart in this namespace; empty if it is not installed there. */
  static Optional<ChartValues> installed(KubernetesClient client, String namespace) {
    return Optional.ofNullable(
            client.apps().deployments().inNamespace(namespace).withName(Names.OPERATOR).get())
        .map(
            operator -> {
              String binding =
                  binding(client, "v1/validatingadmissionpolicybindings/" + Prevention.POLICY);
              Admission prevention =
                  Stream.of(Admission.Deny, Admission.Warn)
                      .filter(action -> binding.contains("\"" + action + "\""))
                      .findFirst()
                      .orElse(Admission.Disabled);
              boolean injectVoid =
                  Stream.of("v1", "v1beta1")
                      .anyMatch(
                          version ->
                              !binding(
                                      client,
                                      version
                                          + "/mutatingadmissionpolicybindings/gpumon-inject-void")
                                  .isEmpty());
              return of(
                  operator.getSpec().getTemplate().getSpec().getContainers().get(0).getArgs(),
                  prevention,
                  injectVoid);
            });
  }

  /** Empty if there is none, or if it may not be read. */
  private static String binding(KubernetesClient client, String path) {
    try {
      return Objects.toString(client.raw("/apis/admissionregistration.k8s.io/" + path), "");
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      LoggerFactory.getLogger(ChartValues.class)
          .warn("you may not read {}, so this plan takes it to be absent", path);
      return "";
    }
  }

  /** As the chart has passed them to an operator with these arguments. */
  static ChartValues of(List<String> arguments, Admission prevention, boolean injectVoid) {
    var operator = new OperatorCommand();
    new CommandLine(operator)
        .setUnmatchedArgumentsAllowed(true)
        .setExpandAtFiles(false)
        .parseArgs(arguments.toArray(String[]::new));
    return new ChartValues(
        operator.options.mode,
        operator.nodeActions,
        prevention,
        injectVoid,
        !operator.options.unprivileged,
        operator.options.runtimeClass,
        !operator.options.noMetricsAuth,
        "",
        "",
        DEFAULTS.settings());
  }

  ChartValues with(Settings spec) {
    return new ChartValues(
        mode,
        nodeActions,
        prevention,
        injectVoid,
        privileged,
        runtimeClass,
        metricsAuth,
        imageTag,
        imageDigest,
        spec);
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
      parsed = parse(values, chart.mode());
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
    return values.at("/gpuMonitoring/create").asBoolean(true) ? parsed : parsed.with(spec.get());
  }

  private static ChartValues parse(JsonNode values, InstallMode installed) {
    values
        .fieldNames()
        .forEachRemaining(
            key -> {
              if (!KEYS.contains(key)) {
                throw new BadInputException(
                    key + ": the chart has no such value, and a GpuMonitoring would have a kind");
              }
            });
    InstallMode mode =
        values.path("mode").isMissingNode() || "".equals(values.path("mode").textValue())
            ? installed
            : Documents.bind("mode", values.path("mode"), InstallMode.class);
    GpuMonitoringFile.requireQuotedPrices(values.at("/gpuMonitoring/spec"));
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
            value(values, "metricsAuth", Boolean.class).orElse(DEFAULTS.metricsAuth()),
            values.at("/image/tag").asText(),
            values.at("/image/digest").asText(),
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
