package dev.gpumon.app.cli.install;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.operator.install.InstallObserver;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the operator's own planners make of a live cluster. It only reads.
 *
 * @param repelled the nodes with a taint that the agent would not tolerate
 * @param lacking what the values need and the cluster does not have
 */
record Preview(
    String server,
    String namespace,
    ChartValues values,
    List<NodeFacts> nodes,
    Set<String> repelled,
    InstallState cluster,
    Plan install,
    ExporterState stack,
    Plan exporter,
    List<String> lacking) {
  /** The operator waits for the exporter's pods to settle. This looks past that wait. */
  private static final Duration SETTLING = Duration.ofHours(1);

  static Preview read(KubernetesClient client, String namespace, ChartValues values, String retry) {
    Settings settings = values.settings();
    ChartSettings usual =
        ChartSettings.of(namespace, new ChartSettings.Image("gpumon", null, List.of()));
    var chart =
        new ChartSettings(
            namespace,
            usual.image(),
            values.runtimeClass(),
            null,
            values.privileged(),
            usual.kubeletRoot(),
            usual.remoteWriteImage(),
            usual.unifiedAgentImage(),
            usual.bufferHostPath(),
            values.mode(),
            ChartSettings.PodExtras.NONE,
            values.metricsAuth());
    try (var observer = new InstallObserver(client, namespace, () -> {});
        var reader = new ExporterStateReader(client, namespace, () -> {})) {
      InstallState cluster = observer.observe(settings.secrets());
      ExporterState stack =
          reader.observe(
              settings.exporter().csv(), AgentScrapes.NONE, retry, Instant.now().plus(SETTLING));
      Plan exporter =
          chart.observes()
              ? observing(stack)
              : ExporterPlanner.plan(settings.exporter(), settings.suspend(), stack, namespace);
      return new Preview(
          client.getMasterUrl()
              + " (Kubernetes "
              + client.getKubernetesVersion().getGitVersion()
              + ")",
          namespace,
          values,
          FleetSnapshot.NODES.list(client),
          repelled(client, settings.tolerations()),
          cluster,
          new InstallPlanner(chart).plan(settings, cluster, null),
          stack,
          exporter,
          lacking(client, cluster, namespace, values));
    }
  }

  /** On the way from Manage, the chart's Job gives the field back. */
  private static Plan observing(ExporterState stack) {
    Plan release = ExporterPlanner.release(stack);
    return release.steps().anyMatch(Step.SetConfig.class::isInstance)
        ? release
        : ExporterPlanner.watch(stack);
  }

  private static Set<String> repelled(KubernetesClient client, List<Toleration> tolerations) {
    return Set.copyOf(
        new ResourceQuery<String>(
                "the nodes",
                "/api/v1/nodes",
                Fields.of("spec/taints"),
                node ->
                    node.at("/spec/taints")
                            .valueStream()
                            .allMatch(taint -> isBorne(taint, tolerations))
                        ? null
                        : node.at("/metadata/name").asText())
            .list(client));
  }

  /** Kubernetes has a DaemonSet bear its own taints. */
  private static boolean isBorne(JsonNode taint, List<Toleration> tolerations) {
    BiPredicate<@Nullable String, String> fits =
        (wanted, field) ->
            wanted == null || wanted.isEmpty() || wanted.equals(taint.path(field).asText());
    return taint.path("effect").asText().equals("PreferNoSchedule")
        || taint.path("key").asText().startsWith("node.kubernetes.io/")
        || tolerations.stream()
            .anyMatch(
                each ->
                    fits.test(each.getKey(), "key")
                        && fits.test(each.getEffect(), "effect")
                        && ("Exists".equals(each.getOperator())
                            || taint
                                .path("value")
                                .asText()
                                .equals(requireNonNullElse(each.getValue(), ""))));
  }

  private static List<String> lacking(
      KubernetesClient client, InstallState cluster, String namespace, ChartValues values) {
    List<String> lacking = new ArrayList<>();
    String level =
        cluster
            .labelsOf(namespace)
            .getOrDefault("pod-security.kubernetes.io/enforce", "privileged");
    if (!level.equals("privileged")) {
      lacking.add(
          "Namespace "
              + namespace
              + " enforces Pod Security's "
              + level
              + ", which admits no agent. Label it privileged.");
    }
    if (values.runtimeClass() != null
        && client.runtimeClasses().withName(values.runtimeClass()).get() == null) {
      lacking.add(
          "There is no RuntimeClass " + values.runtimeClass() + ", so no agent would be admitted.");
    }
    if (!values.privileged() && values.runtimeClass() == null) {
      lacking.add(
          "An agent that is not privileged would be blind. Set agent.runtimeClassName too.");
    }
    String served =
        Stream.of("v1", "v1beta1")
            .map(version -> client.raw("/apis/admissionregistration.k8s.io/" + version))
            .map(String::valueOf)
            .collect(joining());
    if (values.prevention() != ChartValues.Admission.Disabled
        && !served.contains("validatingadmissionpolicies")) {
      lacking.add(
          "prevention.mode needs Kubernetes 1.30 or newer, so Helm would refuse these values.");
    }
    if (values.injectVoid() && !served.contains("mutatingadmissionpolicies")) {
      lacking.add(
          "prevention.injectVoid needs the MutatingAdmissionPolicy API, so Helm would refuse these"
              + " values.");
    }
    return lacking;
  }
}
