package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.reconcile.Applier;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/**
 * The operator's code on a real API server, ended after every single write: each is made by a new
 * observer, planner and applier that remember nothing.
 */
class ResumeTest extends OnSimulatedNode {

  private GpuOperatorStandIn gpuOperator;
  private int policyWrites;

  @Test
  void aTakeoverAChangeARollbackAndADeletionEachResume() {
    cluster.crds.installOurs();
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    node.exporterFault = (name, csv) -> csv.contains(RolloutTest.BAD);
    cluster.apply(
        "helm",
        "apiVersion: v1\n"
            + "kind: ConfigMap\n"
            + "metadata: {name: theirs, namespace: nvidia-stack}\n"
            + "data: {dcgm-metrics.csv: 'DCGM_FI_DEV_MAX_SM_CLOCK, gauge,'}");
    cluster.apply("helm", GpuOperatorStandIn.policyWith("config: {name: theirs}"));
    JsonNode before = gpuOperator.policy().path("spec");

    runUntil("{conflictPolicy: Force}", "Configured Complete");
    String first = gpuOperator.configName();
    runUntil("{metrics: {disabledGroups: [Profiling]}}", "Configured Complete");
    String second = gpuOperator.configName();
    assertThat(probe.metricsConfigMaps()).containsExactly(second).doesNotContain(first);
    assertThat(Http.get(node.exporter().address(), "/metrics").orElseThrow())
        .contains("MAX_SM_CLOCK")
        .doesNotContain("PROF");

    runUntil(RolloutTest.adding("", RolloutTest.BAD), "RolledBack Complete");
    assertThat(gpuOperator.configName()).isEqualTo(second);

    eventually(
        () -> {
          assertThat(step(ExporterPlanner::release)).isNotNull();
          assertThat(probe.metricsConfigMaps()).isEmpty();
        });
    assertThat(gpuOperator.policy().path("spec")).isEqualTo(before);
    assertThat(policyWrites).as("take over, change, try, roll back, restore, disown").isEqualTo(6);
    assertThat(node.missingMounts).isEmpty();
  }

  private void runUntil(String exporter, String reasons) {
    Settings settings =
        Settings.of(Kube.SERIALIZATION.unmarshal("exporter: " + exporter, GpuMonitoringSpec.class));
    eventually(
        () -> {
          Plan plan =
              step(seen -> ExporterPlanner.plan(settings.exporter(), false, seen, "gpumon"));
          assertThat(plan.conditions().stream().map(ConditionUpdate::reason).collect(joining(" ")))
              .startsWith(reasons);
        });
  }

  /** Makes the first write that is due, and fails if there was one. */
  private Plan step(Function<ExporterState, Plan> planner) {
    try (var reader = new ExporterStateReader(cluster.client, "gpumon", () -> {})) {
      ExporterState seen = reader.observe(null, AgentScrapes.NONE, "", Instant.now());
      Plan plan = planner.apply(seen);
      for (Step step : plan.steps().toList()) {
        ApplyOutcome outcome =
            new Applier(cluster.client)
                .apply(Plan.of(List.of(List.of(step)), List.of()), seen.live());
        policyWrites +=
            step instanceof Step.SetConfig || step instanceof Step.Disown
                ? outcome.changes().size()
                : 0;
        assertThat(outcome).isEqualTo(new ApplyOutcome(List.of(), List.of()));
      }
      return plan;
    }
  }
}
