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
 * One node, whose exporter has been Ready for an hour on the content that the ClusterPolicy names.
 */
class RolloutPlannerTest {
  private static final Instant NOW = Instant.parse("2027-01-01T12:00:00Z");
  private static final Instant EARLIER = NOW.minusSeconds(3600);
  private static final String IMAGE = "dcgm-exporter:4.6.0-4.8.3";
  private static final ExporterSettings DEFAULTS = ExporterSettings.of(null);
  private static final Revision PASSED =
      content("GPU_TEMP").in(new Phase.Passed(EARLIER, Set.of()));
  private static final Revision UNVERIFIED =
      content("SM_CLOCK")
          .in(
              new Phase.Unverified(
                  new Phase.RollingOut(EARLIER, Set.of(), false), EARLIER.plusSeconds(1)));
  private static final Revision BLAMED =
      content("MEM_CLOCK")
          .in(
              new Phase.RolledBack(
                  new Phase.Blame(IMAGE + " " + Text.hash(""), "it crashed"), Set.of()));

  @Test
  void newContentWaitsForTheAgentsWord() {
    assertThat(pointsAt(plan(says(ExporterScrape.Result.SERVING), IMAGE, PASSED))).hasSize(1);
    assertThat(pointsAt(plan(says(null), IMAGE, PASSED))).isEmpty();
    assertThat(pointsAt(plan(AgentScrapes.failed("the watch is stale"), IMAGE, PASSED))).isEmpty();
  }

  @Test
  void withoutTheReportsServingIsNotKnownAndARollbackGoesOn() {
    Plan plan =
        ExporterPlanner.hold(
            "a mistake",
            false,
            stack(AgentScrapes.failed("the watch is stale"), IMAGE, BLAMED, PASSED),
            "gpumon");
    assertThat(pointsAt(plan)).containsExactly(PASSED.name());
    assertThat(plan.findings())
        .contains(
            ConditionUpdate.unknown(ServingCondition.CONDITION, "NotKnown", "the watch is stale"));
  }

  @Test
  void contentThatWasNeverVerifiedFallsBackOnTheLastThatWas() {
    assertThat(
            pointsAt(
                ExporterPlanner.hold(
                    "a mistake",
                    false,
                    stack(says(ExporterScrape.Result.FAILING), IMAGE, UNVERIFIED, PASSED),
                    "gpumon")))
        .containsExactly(PASSED.name());
    assertThat(
            ExporterPlanner.hold(
                    "a mistake", false, stack(says(null), IMAGE, UNVERIFIED, PASSED), "gpumon")
                .steps())
        .noneMatch(Step.Delete.class::isInstance);
  }

  @Test
  void aBlameOutlastsADaemonSetThatIsGone() {
    assertThat(
            pointsAt(
                ExporterPlanner.hold(
                    "a mistake", false, stack(AgentScrapes.NONE, "", BLAMED, PASSED), "gpumon")))
        .containsExactly(PASSED.name());
  }

  @Test
  void aNodeWithNoExporterPodIsNotServed() {
    var nodes = new HashMap<>(says(ExporterScrape.Result.SERVING).byNode());
    nodes.put(
        "bare",
        new AgentScrapes.Witness(
            Instant.EPOCH, true, new ExporterScrape(null, ExporterScrape.Result.DOWN, "", null)));
    assertThat(ServingCondition.finding(stack(new AgentScrapes(false, null, nodes), IMAGE, PASSED)))
        .extracting(ConditionUpdate::holds, ConditionUpdate::message)
        .containsExactly(false, "The exporter has no pod on bare.");
  }

  private static Revision content(String field) {
    return Revision.of(
        DesiredCsv.refit(Revision.of("DCGM_FI_DEV_" + field + ", gauge, x"), null).orElseThrow());
  }

  private static AgentScrapes says(ExporterScrape.Result result) {
    return new AgentScrapes(
        false,
        null,
        Map.of(
            "node",
            new AgentScrapes.Witness(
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

  private static Plan plan(AgentScrapes witnesses, String image, Revision... stored) {
    return ExporterPlanner.plan(DEFAULTS, false, stack(witnesses, image, stored), "gpumon");
  }

  /** The first revision is the one that runs. With no image there is no DaemonSet. */
  private static ExporterState stack(AgentScrapes witnesses, String image, Revision... stored) {
    String running = stored[0].name();
    List<ConfigMap> maps =
        Stream.of(stored)
            .map(
                each ->
                    new ConfigMapBuilder()
                        .withNewMetadata()
                        .withNamespace("stack")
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
            "stack", "pod", "node", running, "", EARLIER, null, true, EARLIER, 0, false, "");
    var policy =
        new ClusterPolicy(
            ForeignKind.CLUSTER_POLICY,
            "policy",
            "",
            "",
            "stack",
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
        witnesses,
        "");
  }
}
