package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * Rollouts that real agents judge by scraping, on two nodes with NVSwitches and exporter 4.8.3. The
 * tests tell one story, in order.
 */
class ScrapeRolloutTest extends OnSimulatedNode {
  static final String SWITCH_FIELD = "DCGM_FI_DEV_NVSWITCH_TEMPERATURE_CURRENT";

  /**
   * With a wrong version the catalog lets the field through, as it would one that it does not know
   * to be harmful.
   */
  static final String POISON =
      "{exporter: " + RolloutTest.adding("versionOverride: 4.5.3-4.8.2, ", SWITCH_FIELD) + "}";

  private static final String SECOND = "gpu-node-2";
  private static final String HARMLESS = "DCGM_FI_DEV_MAX_SM_CLOCK";
  private GpuOperatorStandIn gpuOperator;

  @Test
  @Order(1)
  void theDefaultInstallHearsTheAgentsFirstAndPassesOnRealScrapes() {
    node.addNode(SECOND, "nvidia.com/gpu.present", GpuOperatorStandIn.NODE_LABEL);
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("4.5.1-4.8.0", "4.6.0-4.8.3"));
    eventually(
        () ->
            assertThat(gpuOperator.exporterPods())
                .hasSize(2)
                .allMatch(
                    pod ->
                        Pods.isReady(pod)
                            && pod.getSpec().getContainers().get(0).getImage().endsWith("4.8.3")));
    node.heldNodes.add(SECOND);
    new Chart(cluster, 4).install();

    probe.awaitPhase("Waiting");
    eventually(
        () ->
            assertThat(probe.report().exporter().result())
                .isEqualTo(ExporterScrape.Result.SERVING));
    assertThat(gpuOperator.configName()).isEmpty();
    node.heldNodes.clear();

    probe.awaitPhase("Passed");
    probe.awaitCondition("ExporterServing", "True Serving");
    assertThat(Http.get(node.exporter().address(), "/metrics").orElseThrow())
        .contains("DCGM_FI_DEV_BAR1_USED{");
    assertThat(node.agent().scrape().label("state", "gpumon_exporter_state"))
        .containsExactly("serving");
  }

  @Test
  @Order(2)
  void aContentThatIsReadyAndAnswers500IsRolledBackAndNeverCalledComplete() {
    String good = gpuOperator.configName();

    probe.spec(POISON);

    eventually(() -> assertThat(probe.status().exporter().configMap()).isNotEqualTo(good));
    eventually(
        () ->
            assertThat(probe.status().exporter())
                .extracting(each -> each.phase() + each.updatedPods())
                .isEqualTo("RollingOut2"));
    assertThat(probe.condition("ExporterRolledOut").getStatus()).isEqualTo("False");
    probe.awaitPhase("RolledBack");
    assertThat(probe.condition("Stalled").getMessage()).contains("on node gpu-node-", "HTTP 500");
    assertThat(gpuOperator.configName()).isEqualTo(good);
    probe.awaitCondition("ExporterServing", "True Serving");
  }

  @Test
  @Order(3)
  void aNodeThatStillFailsAfterTheRollbackIsExcusedInASecondTry() {
    long writes = probe.policyWrites();
    var brokeMeanwhile = new AtomicBoolean();
    node.scrapeFault =
        (name, csv) -> {
          brokeMeanwhile.compareAndSet(false, csv.contains(HARMLESS));
          return name.equals(SECOND) && brokeMeanwhile.get();
        };

    probe.spec("{exporter: " + RolloutTest.adding("", HARMLESS) + "}");

    probe.awaitPhase("RollingBack");
    probe.awaitPhase("Passed");
    assertThat(probe.policyWrites()).as("try, roll back, try again").isEqualTo(writes + 3);
    probe.awaitCondition("Ready", "True Applied");
    probe.awaitCondition("ExporterServing", "False NotServing");
    assertThat(probe.condition("ExporterServing").getMessage())
        .contains(SECOND)
        .doesNotContain(Hardware.NODE);
    assertThat(probe.refusals()).isEmpty();
  }
}
