package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Amounts;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Agent;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Dashboards;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.monitoring.SlurmSpec;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The spec of a GpuMonitoring, checked and with its defaults filled in. Planners read this and not
 * the spec itself. A new setting gets its default and its checks in this package.
 *
 * @param written the spec as the user wrote it
 */
public record Settings(
    GpuMonitoringSpec written,
    boolean suspend,
    ExporterSettings exporter,
    GpuNodes nodes,
    List<Toleration> tolerations,
    ResourceRequirements agentResources,
    boolean dashboards,
    Map<String, String> dashboardLabels,
    Map<String, String> dashboardAnnotations,
    @Nullable JsonNode grafanaSelector,
    Map<String, String> prometheusLabels,
    boolean scrapeExporter,
    AlertSettings alerts,
    HealthSettings health,
    @Nullable ForwardingSettings forwarding,
    SlurmSpec.@Nullable Resolved slurm) {

  /** Throws {@link BadInputException} naming the field at fault. */
  public static Settings of(@Nullable GpuMonitoringSpec written) {
    GpuMonitoringSpec spec = orEmpty(written);
    // An agent would refuse this spec on every node, so we refuse it once, here.
    AgentConfig agentConfig = AgentConfig.of(GpuMonitoring.of(spec));
    // Only the jobs' parts read this section, but a bad one must fail the whole spec.
    var unused = JobSettings.of(spec.jobs());
    var prometheus = SpecChecks.orEmpty(spec.prometheus(), GpuMonitoringSpec.Prometheus.class);
    Agent agent = agentOf(spec);
    Dashboards dashboards = SpecChecks.orEmpty(spec.dashboards(), Dashboards.class);
    List<Toleration> tolerations =
        SpecChecks.list("spec.agent.tolerations", agent.tolerations(), 32);
    Map<String, String> dashboardLabels =
        SpecChecks.labels("spec.dashboards.labels", dashboards.labels());
    dashboardLabels.putIfAbsent("grafana_dashboard", "1");
    return new Settings(
        spec,
        requireNonNullElse(spec.suspend(), false),
        ExporterSettings.of(spec.exporter()),
        new GpuNodes(
            SpecChecks.labels("spec.agent.nodeSelector", agent.nodeSelector()),
            agentConfig.extraGpuResources(),
            GpuNodes.termsOf(agent.nodeSelectorTerms())),
        tolerations.isEmpty()
            ? List.of(new TolerationBuilder().withOperator("Exists").build())
            : tolerations,
        Amounts.of("spec.agent.resources", agent.resources(), "128Mi", "256Mi"),
        requireNonNullElse(dashboards.enabled(), true),
        dashboardLabels,
        SpecChecks.annotations("spec.dashboards.annotations", dashboards.annotations()),
        grafanaSelector(dashboards.instanceSelector()),
        SpecChecks.labels("spec.prometheus.labels", prometheus.labels()),
        requireNonNullElse(prometheus.scrapeExporter(), true),
        AlertSettings.of(spec.alerts()),
        agentConfig.health(),
        ForwardingSettings.of(spec.forwarding()),
        SlurmSpec.resolve(spec.slurm()));
  }

  /** Returns every key of a Secret that the spec refers to. */
  public List<KeyRef.Resolved> secrets() {
    return Stream.concat(
            Stream.ofNullable(forwarding).flatMap(each -> each.secrets().stream()),
            Stream.ofNullable(slurm).flatMap(each -> each.secrets().stream()))
        .toList();
  }

  static GpuMonitoringSpec orEmpty(@Nullable GpuMonitoringSpec spec) {
    return SpecChecks.orEmpty(spec, GpuMonitoringSpec.class);
  }

  static Agent agentOf(GpuMonitoringSpec spec) {
    return SpecChecks.orEmpty(spec.agent(), Agent.class);
  }

  private static @Nullable JsonNode grafanaSelector(GpuMonitoringSpec.@Nullable Selector written) {
    if (written == null) {
      return null;
    }
    // The selector is passed on as it was written, once it has passed the checks.
    var unused = Exemptions.requirements("spec.dashboards.instanceSelector", written);
    return Kube.SERIALIZATION.convertValue(written, JsonNode.class);
  }
}
