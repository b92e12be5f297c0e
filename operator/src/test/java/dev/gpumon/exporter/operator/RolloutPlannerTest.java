package dev.gpumon.exporter.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.testing.Scene;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * The cluster has one node. Its exporter has been Ready for an hour on the revision that the
 * ClusterPolicy names.
 */
class RolloutPlannerTest {
  private static final Instant NOW = Instant.parse("2027-01-01T12:00:00Z");
  private static final Instant EARLIER = NOW.minusSeconds(3600);
  private static final String IMAGE = "dcgm-exporter:4.6.0-4.8.3";
  private static final ExporterSettings DEFAULTS = ExporterSettings.of(null);
  private static final Revision PASSED =
      revision("GPU_TEMP").withPhase(new Phase.Passed(EARLIER, Set.of()));
  private static final Revision UNVERIFIED =
      revision("SM_CLOCK")
          .withPhase(
              new Phase.Unverified(
                  new Phase.RollingOut(EARLIER, Set.of(), false), EARLIER.plusSeconds(1)));
  private static final Revision FAILED =
      revision("MEM_CLOCK")
          .withPhase(
              new Phase.RolledBack(
                  new Phase.Failure(IMAGE + " " + Text.hash(""), "it crashed"), Set.of()));

  @Test
  void aNewRevisionWaitsForTheAgentsFirstScrapes() {
    assertThat(pointsAt(plan(agentReports(ExporterScrape.Result.SERVING), IMAGE, PASSED)))
        .hasSize(1);
    assertThat(pointsAt(plan(agentReports(null), IMAGE, PASSED))).isEmpty();
    assertThat(pointsAt(plan(AgentScrapes.failed("the watch is stale"), IMAGE, PASSED))).isEmpty();
  }

  @Test
  void withoutTheReportsServingIsNotKnownAndARollbackGoesOn() {
    Plan plan =
        ExporterPlanner.planForInvalidSpec(
            "an error",
            false,
            state(AgentScrapes.failed("the watch is stale"), IMAGE, FAILED, PASSED),
            "gpumon");
    assertThat(pointsAt(plan)).containsExactly(PASSED.name());
    assertThat(plan.conditions())
        .contains(ConditionUpdate.unknown(ServingCondition.TYPE, "NotKnown", "the watch is stale"));
  }

  @Test
  void anUnverifiedRevisionFallsBackOnTheLastThatPassed() {
    assertThat(
            pointsAt(
                ExporterPlanner.planForInvalidSpec(
                    "an error",
                    false,
                    state(agentReports(ExporterScrape.Result.FAILING), IMAGE, UNVERIFIED, PASSED),
                    "gpumon")))
        .containsExactly(PASSED.name());
    assertThat(
            ExporterPlanner.planForInvalidSpec(
                    "an error",
                    false,
                    state(agentReports(null), IMAGE, UNVERIFIED, PASSED),
                    "gpumon")
                .steps())
        .noneMatch(Step.Delete.class::isInstance);
  }

  @Test
  void aFailedRevisionIsNotRetriedWhileTheDaemonSetIsGone() {
    assertThat(
            pointsAt(
                ExporterPlanner.planForInvalidSpec(
                    "an error", false, state(AgentScrapes.NONE, "", FAILED, PASSED), "gpumon")))
        .containsExactly(PASSED.name());
  }

  @Test
  void aNodeWithNoExporterPodIsNotServed() {
    var nodes = new HashMap<>(agentReports(ExporterScrape.Result.SERVING).byNode());
    nodes.put(
        "bare",
        new AgentScrapes.OnNode(
            Instant.EPOCH, true, new ExporterScrape(null, ExporterScrape.Result.DOWN, "", null)));
    assertThat(ServingCondition.of(state(new AgentScrapes(false, null, nodes), IMAGE, PASSED)))
        .extracting(ConditionUpdate::status, ConditionUpdate::message)
        .containsExactly(false, "The exporter has no pod on bare.");
  }

  private static Revision revision(String field) {
    return Revision.of(
        Revision.of("DCGM_FI_DEV_" + field + ", gauge, x").csvFor(null).orElseThrow());
  }

  private static AgentScrapes agentReports(ExporterScrape.Result result) {
    return new AgentScrapes(
        false,
        null,
        Map.of(
            "node",
            new AgentScrapes.OnNode(
                Instant.EPOCH,
                true,
                result == null ? null : new ExporterScrape("pod", result, "", null))));
  }

  private static List<String> pointsAt(Plan plan) {
    return plan.steps()
        .flatMap(
            step ->
                step instanceof Step.SetConfig set ? Stream.of(set.configName()) : Stream.empty())
        .toList();
  }

  private static Plan plan(AgentScrapes scrapes, String image, Revision... stored) {
    return ExporterPlanner.plan(DEFAULTS, false, state(scrapes, image, stored), "gpumon");
  }

  /** The first revision is the one that runs. With no image there is no DaemonSet. */
  private static ExporterState state(AgentScrapes scrapes, String image, Revision... stored) {
    String running = stored[0].name();
    List<ConfigMap> maps =
        Stream.of(stored)
            .map(
                each ->
                    new ConfigMapBuilder()
                        .withNewMetadata()
                        .withNamespace("gpu-operator")
                        .withName(each.name())
                        .withAnnotations(PhaseAnnotations.write(each.phase()))
                        .endMetadata()
                        .addToData(MetricsCsv.KEY, each.csv())
                        .build())
            .toList();
    DaemonSet set =
        Kube.SERIALIZATION.convertValue(
            Scene.yaml(
                "{metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 1}, spec: {updateStrategy: {}, template: {spec: {containers: [{name: nvidia-dcgm-exporter, image: '%s'}], volumes: [{name: metrics-config, configMap: {name: %s}}]}}}}"
                    .formatted(image, running)),
            DaemonSet.class);
    var pod =
        new ExporterPod(
            "gpu-operator", "pod", "node", running, "", EARLIER, null, true, EARLIER, 0, false, "");
    var policy =
        new ClusterPolicy(
            ForeignKind.CLUSTER_POLICY,
            "policy",
            "",
            "",
            "gpu-operator",
            true,
            null,
            running,
            0,
            List.of(),
            "",
            new ClusterPolicy.Layout("", "", false));
    return new ExporterState(
        new PodHealth(Duration.ofSeconds(30), NOW),
        policy,
        image.isEmpty() ? ExporterPods.NONE : new ExporterPods(set, List.of(pod)),
        image,
        maps,
        maps,
        List.of(),
        scrapes,
        "");
  }
}
