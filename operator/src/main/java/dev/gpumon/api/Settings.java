package dev.gpumon.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.GpuMonitoringSpec.Agent;
import dev.gpumon.api.GpuMonitoringSpec.Dashboards;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A spec, checked and with its defaults filled in.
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
    HealthSettings health) {

  /** Throws {@link BadInputException} naming the field at fault. */
  public static Settings of(@Nullable GpuMonitoringSpec written) {
    GpuMonitoringSpec spec = orEmpty(written);
    // An agent would refuse this spec on every node; better to refuse it once, here.
    AgentConfig agentConfig = AgentConfig.of(GpuMonitoring.of(spec));
    var prometheus = Checks.orEmpty(spec.prometheus(), GpuMonitoringSpec.Prometheus.class);
    Agent agent = agentOf(spec);
    Dashboards dashboards = Checks.orEmpty(spec.dashboards(), Dashboards.class);
    List<Toleration> tolerations = Checks.list("spec.agent.tolerations", agent.tolerations(), 32);
    Map<String, String> dashboardLabels =
        Checks.labels("spec.dashboards.labels", dashboards.labels());
    dashboardLabels.putIfAbsent("grafana_dashboard", "1");
    return new Settings(
        spec,
        requireNonNullElse(spec.suspend(), false),
        ExporterSettings.of(spec.exporter()),
        new GpuNodes(Checks.labels("spec.agent.nodeSelector", agent.nodeSelector())),
        tolerations.isEmpty()
            ? List.of(new TolerationBuilder().withOperator("Exists").build())
            : tolerations,
        resources(agent.resources()),
        requireNonNullElse(dashboards.enabled(), true),
        dashboardLabels,
        Checks.annotations("spec.dashboards.annotations", dashboards.annotations()),
        selector(dashboards.instanceSelector()),
        Checks.labels("spec.prometheus.labels", prometheus.labels()),
        requireNonNullElse(prometheus.scrapeExporter(), true),
        AlertSettings.of(spec.alerts()),
        agentConfig.health());
  }

  static GpuMonitoringSpec orEmpty(@Nullable GpuMonitoringSpec spec) {
    return Checks.orEmpty(spec, GpuMonitoringSpec.class);
  }

  static Agent agentOf(GpuMonitoringSpec spec) {
    return Checks.orEmpty(spec.agent(), Agent.class);
  }

  private static @Nullable JsonNode selector(GpuMonitoringSpec.@Nullable Selector written) {
    if (written == null) {
      return null;
    }
    var unused = Exemptions.requirements("spec.dashboards.instanceSelector", written);
    return Kube.SERIALIZATION.convertValue(written, JsonNode.class);
  }

  private static ResourceRequirements resources(@Nullable ResourceRequirements written) {
    if (written == null || written.equals(new ResourceRequirements())) {
      return new ResourceRequirementsBuilder()
          .addToRequests("cpu", new Quantity("20m"))
          .addToRequests("memory", new Quantity("128Mi"))
          .addToLimits("memory", new Quantity("256Mi"))
          .build();
    }
    if (!written.getAdditionalProperties().isEmpty() || !written.getClaims().isEmpty()) {
      throw new BadInputException("spec.agent.resources: only requests and limits can be set");
    }
    for (Map<String, Quantity> amounts : List.of(written.getRequests(), written.getLimits())) {
      amounts.forEach(Settings::checkAmount);
    }
    return written;
  }

  private static void checkAmount(String resource, Quantity amount) {
    // A GPU limit on the agent would take one GPU from the users of every node.
    Checks.matching(
        "spec.agent.resources",
        resource,
        "cpu|memory|ephemeral-storage",
        "cpu, memory or ephemeral-storage");
    Checks.matching(
        "spec.agent.resources." + resource,
        amount.toString(),
        "[0-9]*\\.?[0-9]+([numkMGTPE]|[KMGTPE]i|[eE][0-9]{1,2})?",
        "a quantity like 100m or 256Mi");
  }
}
