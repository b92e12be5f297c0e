package dev.gpumon.app.cli.install;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.operator.install.InstallObserver;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.base.Timings;
import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the operator would do to a live cluster, for gpumon plan. It runs the operator's own
 * observers and planners, and applies nothing.
 *
 * @param server the API server's address and version
 * @param taintedNodes the nodes with a taint that the agent would not tolerate
 * @param unmetNeeds a sentence for each thing that the values need and the cluster does not have
 */
record Preview(
    String server,
    String namespace,
    ChartValues values,
    List<NodeFacts> nodes,
    Set<String> taintedNodes,
    InstallState installState,
    Plan installPlan,
    ExporterState exporterState,
    Plan exporterPlan,
    List<String> unmetNeeds) {
  /**
   * The operator waits for the exporter's pods to settle before it acts. The preview sets the clock
   * ahead by this much, to show what happens after that wait.
   */
  private static final Duration LOOK_AHEAD = Duration.ofHours(1);

  static Preview read(KubernetesClient client, String namespace, ChartValues values, String retry) {
    Settings settings = values.settings();
    ChartSettings chart = chartSettings(namespace, values);
    try (var observer =
            new InstallObserver(client, namespace, Timings.fromSystemProperties(), () -> {});
        var reader = new ExporterStateReader(client, namespace, () -> {})) {
      InstallState install = observer.observe(settings.secrets());
      ExporterState exporter =
          reader.observe(
              settings.exporter().csv(), AgentScrapes.NONE, retry, Instant.now().plus(LOOK_AHEAD));
      Plan exporterPlan =
          chart.observes()
              ? planInObserveMode(exporter)
              : ExporterPlanner.plan(settings.exporter(), settings.suspend(), exporter, namespace);
      return new Preview(
          client.getMasterUrl()
              + " (Kubernetes "
              + client.getKubernetesVersion().getGitVersion()
              + ")",
          namespace,
          values,
          FleetSnapshot.NODES.list(client),
          Prerequisites.taintedNodes(client, settings.tolerations()),
          install,
          new InstallPlanner(chart).plan(settings, install, null),
          exporter,
          exporterPlan,
          Prerequisites.unmet(client, namespace, install.labelsOf(namespace), values));
    }
  }

  /** Returns the steps of both plans. */
  Stream<Step> steps() {
    return Stream.concat(installPlan.steps(), exporterPlan.steps());
  }

  private static ChartSettings chartSettings(String namespace, ChartValues values) {
    ChartSettings defaults =
        ChartSettings.of(namespace, new ChartSettings.Image("gpumon", null, List.of()));
    return new ChartSettings(
        namespace,
        defaults.image(),
        values.agent().runtimeClass(),
        defaults.agentPriorityClass(),
        values.agent().privileged(),
        defaults.kubeletRoot(),
        defaults.remoteWriteImage(),
        defaults.unifiedAgentImage(),
        defaults.bufferHostPath(),
        values.mode(),
        defaults.pods(),
        values.metricsAuth());
  }

  /** When the mode changes from Manage, a Job of the chart gives the ClusterPolicy's field back. */
  private static Plan planInObserveMode(ExporterState exporter) {
    Plan release = ExporterPlanner.release(exporter);
    return release.steps().anyMatch(Step.SetConfig.class::isInstance)
        ? release
        : ExporterPlanner.watch(exporter);
  }
}
