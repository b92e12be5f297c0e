package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import io.fabric8.kubernetes.api.model.Condition;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Changes of the exporter's metrics on three nodes. The exporter crashes on the field BAD. */
class RolloutTest extends OnSimulatedNode {
  static final String BAD = "DCGM_FI_DEV_BAR1_FREE";
  private static final String GOOD = "DCGM_FI_DEV_MAX_SM_CLOCK";
  private GpuOperatorStandIn gpuOperator;

  @BeforeAll
  void install() {
    Stream.of("gpu-node-2", "gpu-node-3")
        .forEach(name -> node.addNode(name, GpuOperatorStandIn.NODE_LABEL));
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    new Chart(cluster, 4).install("gpuMonitoring.create=false");
  }

  @BeforeEach
  void plantTheFault() {
    node.exporterFault = (name, csv) -> csv.contains(BAD);
    node.headStart = Duration.ofMinutes(1);
  }

  @AfterEach
  void reset() {
    node.paused = false;
    node.heldNodes.clear();
    plantTheFault();
    cluster.apply("helm", GpuOperatorStandIn.policyYaml());
    probe.deleteResource();
    assertThat(node.missingMounts).isEmpty();
  }

  @Test
  void contentThatCrashesIsRolledBackOnceAndTriedAgainOnlyWhenAsked() {
    String good = start("");
    long writes = probe.policyWrites();
    probe.exporter(adding("", BAD));
    awaitRollback();
    assertThat(probe.condition("Stalled").getMessage())
        .contains("crashed on node gpu-node-", "exit code 1");
    throughoutARetry(() -> assertThat(gpuOperator.configName()).isEqualTo(good));
    assertThat(probe.policyWrites()).isEqualTo(writes + 2);

    node.exporterFault = (name, csv) -> false;
    probe.retry();
    eventually(() -> assertThat(scrape()).contains(BAD));
    probe.awaitCondition("Ready", "True Applied");
  }

  @Test
  void aFirstContentThatCrashesAfterLookingReadyGoesBackToTheExportersOwn() {
    node.exporterFault = (name, csv) -> false;
    // The pods that run already must not have to prove themselves.
    eventually(
        () ->
            assertThat(gpuOperator.exporterPods())
                .hasSize(3)
                .allMatch(pod -> Pods.isReady(pod) && pod.getSpec().getVolumes().size() < 2));
    node.headStart = Duration.ZERO;
    probe.create(adding("", BAD));
    eventually(() -> assertThat(probe.status().exporter().updatedPods()).isEqualTo(3));
    plantTheFault();
    probe.awaitCondition("Stalled", "True RolledBack");
    eventually(() -> assertThat(gpuOperator.exporterPods()).hasSize(3).allMatch(Pods::isReady));
    throughoutARetry(() -> assertThat(gpuOperator.configName()).isEmpty());

    node.headStart = Duration.ofMinutes(1);
    node.exporterFault = (name, csv) -> false;
    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("4.5.1-4.8.0", "4.5.2-4.8.1"));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  @Test
  void underOnDeletePodsAreRestartedOneAtATimePastANodeThatWasAlreadySick() {
    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("RollingUpdate", "OnDelete"));
    start("");
    node.exporterFault = (name, csv) -> name.equals("gpu-node-2");
    eventually(
        () ->
            assertThat(probe.condition("ExporterRolledOut").getMessage())
                .contains("unhealthy on gpu-node-2"));

    // The first new pod has 15 s of its soak left, in which no other may be restarted.
    node.headStart = Duration.ofSeconds(15);
    probe.exporter(adding("", GOOD));
    eventually(
        () ->
            assertThat(probe.status().exporter())
                .extracting(each -> each.configMap() + each.updatedPods() + each.totalPods())
                .isEqualTo(gpuOperator.configName() + "13"));
    throughoutARetry(() -> assertThat(probe.status().exporter().updatedPods()).isEqualTo(1));
    // The other pods need no soak.
    node.headStart = Duration.ofMinutes(1);
    eventually(
        () -> assertThat(probe.metricsConfigMaps()).containsExactly(gpuOperator.configName()));
    assertThat(probe.status().exporter().updatedPods()).isEqualTo(2);
    assertThat(probe.condition("Ready").getReason()).isEqualTo("Applied");
  }

  @Test
  void configMapOnlyRestartsAndRollsBackWithNoWriteToThePolicy() {
    long writes = probe.policyWrites();
    probe.create("{mode: ConfigMapOnly}");
    probe.awaitCondition("ExporterConfigured", "False NotNamedYet");
    cluster.apply("helm", GpuOperatorStandIn.policyWith("config: {name: gpumon-dcgm-metrics}"));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.exporter(adding("mode: ConfigMapOnly, ", GOOD));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(scrape()).contains(GOOD);

    probe.exporter(adding("mode: ConfigMapOnly, ", BAD));
    awaitRollback();
    assertThat(scrape()).contains(GOOD);
    assertThat(probe.policyWrites()).isEqualTo(writes);
  }

  @Test
  void theUsersCsvIsWatchedAndWhileItIsBrokenTheRunningOneFollowsAnUpgrade() {
    usersCsv(GOOD.toLowerCase(Locale.ROOT) + ";Gauge");
    String running = start("metrics: {configMapKeyRef: {name: mine, key: a.csv}}");
    assertThat(scrape()).contains(GOOD, "CLOCKS_EVENT_REASONS");

    usersCsv("# Mine\r\nDCGM_FI_DEV_MAX_SM_CLOK;gauge");
    probe.awaitCondition("Stalled", "True InvalidMetrics");
    assertThat(probe.condition("Stalled").getMessage()).contains("line 2", "nearest is " + GOOD);
    assertThat(gpuOperator.configName()).isEqualTo(running);

    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("4.5.1-4.8.0", "3.3.9-3.6.1"));
    eventually(() -> assertThat(probe.status().exporter().configMap()).isNotEqualTo(running));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(scrape()).contains(GOOD, "CLOCK_THROTTLE_REASONS");
  }

  @Test
  void anExporterThatHasRunForAnHourAndThenCrashesRollsNothingBack() {
    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("RollingUpdate", "OnDelete"));
    start("");
    node.headStart = Duration.ofHours(1);
    node.heldNodes.add("gpu-node-3");
    probe.exporter(adding("", GOOD));
    eventually(
        () ->
            assertThat(probe.status().exporter())
                .extracting(each -> each.phase() + each.updatedPods())
                .isEqualTo("RollingOut2"));
    String onTrial = gpuOperator.configName();

    node.exporterFault = (name, csv) -> name.equals(Hardware.NODE);

    probe.awaitCondition("ExporterServing", "False NotServing");
    throughoutARetry(() -> assertThat(gpuOperator.configName()).isEqualTo(onTrial));
    assertThat(probe.condition("Ready").getReason()).isEqualTo("Applied");
  }

  @Test
  void anInvalidSpecNeitherHaltsARollbackNorDropsAnyCondition() {
    String good = start("");
    List<String> types = probe.status().conditions().stream().map(Condition::getType).toList();
    node.paused = true;
    probe.exporter(adding("", BAD));
    eventually(() -> assertThat(gpuOperator.configName()).isNotEqualTo(good));
    probe.spec(
        "{agent: {nodeSelector: {nowhere: 'true'}, resources: {limits: {nvidia.com/gpu: 1}}},"
            + " exporter: "
            + adding("", BAD)
            + "}");
    probe.awaitCondition("Stalled", "True InvalidSpec");

    node.paused = false;

    probe.awaitPhase("RolledBack");
    assertThat(gpuOperator.configName()).isEqualTo(good);
    assertThat(probe.status().conditions()).extracting(Condition::getType).containsAll(types);
    probe.awaitCondition("RulesSelected", "Unknown InvalidSpec");
  }

  static String adding(String more, String field) {
    return "{" + more + "metrics: {extraFields: [{name: " + field + ", type: gauge}]}}";
  }

  private String start(String exporter) {
    probe.create("{" + exporter + "}");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    eventually(
        () ->
            assertThat(
                    cluster
                        .api
                        .get(
                            "/api/v1/namespaces/%s/configmaps/%s"
                                .formatted(GpuOperatorStandIn.NAMESPACE, gpuOperator.configName()))
                        .body())
                .contains("ran-unverified-at"));
    return gpuOperator.configName();
  }

  private void awaitRollback() {
    probe.awaitCondition("Stalled", "True RolledBack");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  private void usersCsv(String text) {
    cluster.apply(
        "test",
        "apiVersion: v1\n"
            + "kind: ConfigMap\n"
            + "metadata: {name: mine, namespace: gpumon}\n"
            + "binaryData: {a.csv: '"
            + Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.UTF_16))
            + "'}");
  }

  private String scrape() {
    return Http.get(node.exporter().address(), "/metrics").orElseThrow();
  }
}
