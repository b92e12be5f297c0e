package dev.gpumon.capacity.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.capacity.Audience;
import dev.gpumon.capacity.MadeUpCluster;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitExplainer;
import dev.gpumon.testing.Reports;
import java.util.Set;
import org.junit.jupiter.api.Test;

class CapacityMetricsTest extends MadeUpCluster {
  @Test
  void waitsAreCountedByModelAndARequestInVainIsNoNeed() {
    fragment();
    pod("ml/huge", "nvidia.com/gpu: 800", "{}");
    var totals = new PodTotals(Set.of());
    pods.forEach(totals);
    var explainer = new WaitExplainer(room(), Audience.TENANT, Reports.NOW);

    assertThat(
            CapacityMetrics.of(
                room(),
                totals.waiting().stream().map(explainer::explain).toList(),
                Set.of(),
                Reports.NOW))
        .extracting(sample -> sample.metric().id() + sample.labels() + " " + sample.value())
        .contains(
            "gpumon_capacity_gpus[H100, stranded] 6.0",
            "gpumon_capacity_gpus[H100, idle] 3.0",
            "gpumon_capacity_gpus[H100, working] 21.0",
            "gpumon_waiting_gpus[H100] 8.0",
            "gpumon_waiting_pods[H100] 2.0",
            "gpumon_waiting_gpus[any] 0.0",
            "gpumon_waiting_behind_idle_pods[H100] 1.0",
            "gpumon_longest_wait_seconds[H100] 2520.0");
  }
}
