package dev.gpumon.controller.plan.exporter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.ExporterScrape;
import dev.gpumon.api.ExporterSettings;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.observe.Witnesses;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.Step;
import dev.gpumon.dcgm.MetricsCsv;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
import dev.gpumon.testing.Scene;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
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
class SteeringTest {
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
    assertThat(pointsAt(plan(Witnesses.failed("the watch is stale"), IMAGE, PASSED))).isEmpty();
  }

  @Test
  void withoutTheReportsServingIsNotKnownAndARollbackGoesOn() {
    Plan plan =
        ExporterPlanner.hold(
            "a mistake",
            false,
            stack(Witnesses.failed("the watch is stale"), IMAGE, BLAMED, PASSED),
            "gpumon");
    assertThat(pointsAt(plan)).containsExactly(PASSED.name());
    assertThat(plan.findings())
        .contains(Finding.unknown(Serving.CONDITION, "NotKnown", "the watch is stale"));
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
                    "a mistake", false, stack(Witnesses.NONE, "", BLAMED, PASSED), "gpumon")))
        .containsExactly(PASSED.name());
  }

  @Test
  void aNodeWithNoExporterPodIsNotServed() {
    var nodes = new HashMap<>(says(ExporterScrape.Result.SERVING).byNode());
    nodes.put(
        "bare",
        new Witnesses.Witness(
            Instant.EPOCH, true, new ExporterScrape(null, ExporterScrape.Result.DOWN, "", null)));
    assertThat(Serving.finding(stack(new Witnesses(false, null, nodes), IMAGE, PASSED)))
        .extracting(Finding::holds, Finding::message)
        .containsExactly(false, "The exporter has no pod on bare.");
  }

  private static Revision content(String field) {
    return Revision.of(
        Content.refit(Revision.of("DCGM_FI_DEV_" + field + ", gauge, x"), null).orElseThrow());
  }

  private static Witnesses says(ExporterScrape.Result result) {
    return new Witnesses(
        false,
        null,
        Map.of(
            "node",
            new Witnesses.Witness(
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

  private static Plan plan(Witnesses witnesses, String image, Revision... stored) {
    return ExporterPlanner.plan(DEFAULTS, false, stack(witnesses, image, stored), "gpumon");
  }

  /** The first revision is the one that runs. With no image there is no DaemonSet. */
  private static Stack stack(Witnesses witnesses, String image, Revision... stored) {
    String running = stored[0].name();
    List<ConfigMap> maps =
        Stream.of(stored)
            .map(
                each ->
                    new ConfigMapBuilder()
                        .withNewMetadata()
                        .withNamespace("stack")
                        .withName(each.name())
                        .withAnnotations(Annotations.write(each.phase()))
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
            Kind.CLUSTER_POLICY,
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
    return new Stack(
        NOW,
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
