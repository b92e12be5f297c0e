package dev.gpumon.app.cli.install;

import dev.gpumon.api.Names;
import dev.gpumon.app.cli.daemon.OperatorCommand;
import dev.gpumon.app.cli.install.ChartValues.PreventionMode;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.prevention.Prevention;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;

/**
 * The chart as it is installed, for gpumon plan. The values are worked out from the objects that
 * the chart made, so it does not matter which tool installed it.
 *
 * @param image the image of the operator's Deployment
 */
record InstalledChart(ChartValues values, String image) {
  private static final String ADMISSION_API = "/apis/admissionregistration.k8s.io/";

  /** The binding of a validating or a mutating admission policy. */
  private record Binding(Spec spec) {
    private record Spec(List<String> validationActions) {}
  }

  /** Returns empty if the chart is not installed in this namespace. */
  static Optional<InstalledChart> read(KubernetesClient client, String namespace) {
    Deployment deployment =
        client.apps().deployments().inNamespace(namespace).withName(Names.OPERATOR).get();
    if (deployment == null) {
      return Optional.empty();
    }
    Container operator = deployment.getSpec().getTemplate().getSpec().getContainers().get(0);
    var prevention = new ChartValues.Prevention(readPreventionMode(client), injectsVoid(client));
    return Optional.of(
        new InstalledChart(valuesOf(operator.getArgs(), prevention), operator.getImage()));
  }

  /** Returns the values from which the chart makes these arguments of the operator. */
  static ChartValues valuesOf(List<String> arguments, ChartValues.Prevention prevention) {
    var operator = new OperatorCommand();
    // The installed operator may be of a release that has other options.
    new CommandLine(operator)
        .setUnmatchedArgumentsAllowed(true)
        .setExpandAtFiles(false)
        .parseArgs(arguments.toArray(String[]::new));
    return new ChartValues(
        operator.options.mode,
        operator.nodeActions,
        prevention,
        new ChartValues.Agent(!operator.options.unprivileged, operator.options.runtimeClass),
        !operator.options.noMetricsAuth,
        ChartValues.Image.NOT_PINNED,
        ChartValues.DEFAULTS.settings());
  }

  boolean runsImage(String tagOrDigest) {
    return image.matches(".*[:@]" + Pattern.quote(tagOrDigest) + "(@.*)?");
  }

  private static PreventionMode readPreventionMode(KubernetesClient client) {
    List<String> actions =
        readBinding(client, "v1/validatingadmissionpolicybindings/" + Prevention.POLICY)
            .map(binding -> binding.spec().validationActions())
            .orElse(List.of());
    if (actions.contains("Deny")) {
      return PreventionMode.Deny;
    }
    return actions.contains("Warn") ? PreventionMode.Warn : PreventionMode.Disabled;
  }

  private static boolean injectsVoid(KubernetesClient client) {
    return Stream.of("v1", "v1beta1")
        .map(version -> version + "/mutatingadmissionpolicybindings/gpumon-inject-void")
        .anyMatch(path -> readBinding(client, path).isPresent());
  }

  /** Returns empty if there is no such binding, or if the user may not read it. */
  private static Optional<Binding> readBinding(KubernetesClient client, String path) {
    try {
      return ApiStream.get(client, ADMISSION_API + path, Binding.class);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      LoggerFactory.getLogger(ChartValues.class)
          .warn("you may not read {}, so this plan takes it to be absent", path);
      return Optional.empty();
    }
  }
}
