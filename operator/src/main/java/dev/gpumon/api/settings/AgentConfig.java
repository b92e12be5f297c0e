package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Agent;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.IllegalProcesses;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.verdict.Policy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How an agent behaves. Its file is a GpuMonitoring, so a person can write one as well.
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
    String pool = requireNonNullElse(agent.nodePoolLabel(), "");
    String extras = "spec.illegalProcesses.extraGpuResources";
    String reservations = "spec.illegalProcesses.reservationNamespaces";
    GpuMonitoringStatus status = resource.getStatus();
    return new AgentConfig(
        SpecChecks.duration(
            "spec.agent.interval", requireNonNullElse(agent.interval(), "5s"), "1s", "5m"),
        SpecChecks.duration(
            "spec.illegalProcesses.gracePeriod",
            requireNonNullElse(rules.gracePeriod(), "10s"),
            "0s",
            "1h"),
        pool.isEmpty()
            ? pool
            : SpecChecks.matching(
                "spec.agent.nodePoolLabel", pool, GpuMonitoringSpec.LABEL_KEY, "a valid label key"),
        SpecChecks.list(extras, rules.extraGpuResources(), 32).stream()
            .map(
                name ->
                    SpecChecks.matching(
                        extras,
                        name,
                        GpuMonitoringSpec.PREFIX + GpuMonitoringSpec.WORD,
                        "a resource name like example.com/gpu"))
            .collect(toSet()),
        new Policy(
            Exemptions.of(rules.exemptions()),
            rules.slurmJobs() == GpuMonitoringSpec.SlurmJobs.FLAG,
            status == null || status.exporter() == null ? null : status.exporter().namespace()),
        HealthSettings.of(spec.health()),
        SpecChecks.list(reservations, rules.reservationNamespaces(), 32).stream()
            .map(
                name ->
                    SpecChecks.matching(
                        reservations, name, GpuMonitoringSpec.NAME, "a namespace's name"))
            .collect(toSet()),
        UsageSettings.of(spec.usage()));
  }

  /** The parts of a spec that {@link #of} reads, as a resource to put in the agent's file. */
  public static GpuMonitoring document(
      @Nullable GpuMonitoringSpec written, @Nullable String stackNamespace) {
    ObjectNode spec =
        Documents.JSON
            .<ObjectNode>valueToTree(Settings.orEmpty(written))
            .retain("agent", "illegalProcesses", "health", "usage");
    if (!(spec.get("usage") instanceof ObjectNode usage)
        || usage.retain("enabled", "teamLabel").removeNulls().isEmpty()) {
      spec.remove("usage");
    }
    if (spec.get("agent") instanceof ObjectNode agent) {
      agent.retain("interval", "nodePoolLabel");
    }
    if (spec.get("health") instanceof ObjectNode health) {
      health.remove(List.of("maxCordoned", "uncordonAfter"));
    }
    GpuMonitoring document =
        GpuMonitoring.of(Documents.JSON.convertValue(spec, GpuMonitoringSpec.class));
    if (stackNamespace != null) {
      document.setStatus(
          Documents.JSON.convertValue(
              Map.of("exporter", Map.of("namespace", stackNamespace)), GpuMonitoringStatus.class));
    }
    return document;
  }

  /** For a node with these labels. */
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
