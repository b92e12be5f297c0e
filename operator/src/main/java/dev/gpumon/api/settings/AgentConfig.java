package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Agent;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.IllegalProcesses;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.verdict.Policy;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The settings of an agent, checked and with their defaults. The agent reads them from a file that
 * is a GpuMonitoring, so a person can write that file as well as the operator.
 *
 * @param nodePoolLabel empty for none
 * @param reservationNamespaces more namespaces of KAI's reservation pods
 */
public record AgentConfig(
    Duration interval,
    Duration gracePeriod,
    String nodePoolLabel,
    Set<String> extraGpuResources,
    Policy policy,
    HealthSettings health,
    Set<String> reservationNamespaces,
    UsageSettings usage) {

  public static AgentConfig of(GpuMonitoring resource) {
    GpuMonitoringSpec spec = Settings.orEmpty(resource.getSpec());
    Agent agent = Settings.agentOf(spec);
    IllegalProcesses rules = SpecChecks.orEmpty(spec.illegalProcesses(), IllegalProcesses.class);
    return new AgentConfig(
        SpecChecks.duration(
            "spec.agent.interval", requireNonNullElse(agent.interval(), "5s"), "1s", "5m"),
        SpecChecks.duration(
            "spec.illegalProcesses.gracePeriod",
            requireNonNullElse(rules.gracePeriod(), "10s"),
            "0s",
            "1h"),
        poolLabel(requireNonNullElse(agent.nodePoolLabel(), "")),
        new HashSet<>(
            SpecChecks.allMatching(
                "spec.illegalProcesses.extraGpuResources",
                rules.extraGpuResources(),
                32,
                GpuMonitoringSpec.PREFIX + GpuMonitoringSpec.WORD,
                "a resource name like example.com/gpu")),
        policy(rules, resource.getStatus()),
        HealthSettings.of(spec.health()),
        new HashSet<>(
            SpecChecks.namespaces(
                "spec.illegalProcesses.reservationNamespaces", rules.reservationNamespaces(), 32)),
        UsageSettings.of(spec.usage(), agent.nodePoolLabel()));
  }

  private static String poolLabel(String label) {
    return label.isEmpty()
        ? label
        : SpecChecks.matching(
            "spec.agent.nodePoolLabel", label, GpuMonitoringSpec.LABEL_KEY, "a valid label key");
  }

  private static Policy policy(IllegalProcesses rules, @Nullable GpuMonitoringStatus status) {
    return new Policy(
        Exemptions.of(rules.exemptions()),
        rules.slurmJobs() == GpuMonitoringSpec.SlurmJobs.FLAG,
        status == null || status.exporter() == null ? null : status.exporter().namespace());
  }

  /**
   * Makes the resource that goes in the agent's file. It has only the parts of the spec that an
   * agent uses, so that other changes leave the file as it is.
   */
  public static GpuMonitoring document(
      @Nullable GpuMonitoringSpec written, @Nullable String exporterNamespace) {
    ObjectNode spec =
        Documents.JSON
            .<ObjectNode>valueToTree(Settings.orEmpty(written))
            .retain("agent", "illegalProcesses", "health", "usage");
    if (!(spec.get("usage") instanceof ObjectNode usage)
        || usage.retain("enabled", "teamLabel", "poolLabel", "labels").removeNulls().isEmpty()) {
      spec.remove("usage");
    }
    if (spec.get("agent") instanceof ObjectNode agent) {
      agent.retain("interval", "nodePoolLabel");
    }
    if (spec.get("health") instanceof ObjectNode health) {
      health.remove(List.of("maxCordoned", "uncordonAfter", "repeatLimit", "cordonOn"));
    }
    GpuMonitoring document =
        GpuMonitoring.of(Documents.JSON.convertValue(spec, GpuMonitoringSpec.class));
    if (exporterNamespace != null) {
      document.setStatus(
          Documents.JSON.convertValue(
              Map.of("exporter", Map.of("namespace", exporterNamespace)),
              GpuMonitoringStatus.class));
    }
    return document;
  }

  /** Keeps only the exemptions that apply on a node with these labels. */
  public AgentConfig on(Map<String, String> nodeLabels) {
    return policy.exemptions().isEmpty()
        ? this
        : new AgentConfig(
            interval,
            gracePeriod,
            nodePoolLabel,
            extraGpuResources,
            policy.on(nodeLabels),
            health,
            reservationNamespaces,
            usage);
  }

  public AgentConfig withInterval(Duration other) {
    return new AgentConfig(
        other,
        gracePeriod,
        nodePoolLabel,
        extraGpuResources,
        policy,
        health,
        reservationNamespaces,
        usage);
  }
}
