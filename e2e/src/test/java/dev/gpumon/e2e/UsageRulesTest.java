package dev.gpumon.e2e;

import static dev.gpumon.e2e.RuleCases.operated;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The alerts about wasted GPUs, budgets and waiting pods, under promtool. */
class UsageRulesTest {
  @TempDir Path dir;

  @Test
  void wasteIsDiagnosed() {
    operated(150)
        .node("low")
        .utilization(minute -> 0.15)
        .fires("GpuLowUtilization@ml")
        .node("low-almost")
        .utilization(minute -> 0.35)
        .node("starved")
        .utilization(minute -> minute % 4 < 2 ? 0.95 : 0.02)
        .fires("GpuStarvedOfData@ml")
        .node("starved-almost")
        .utilization(minute -> minute % 10 < 9 ? 0.95 : 0.02)
        .node("on-cpu")
        .utilization(minute -> 0)
        .fires("GpuWorkNotOnGpu@ml", "GpuLowUtilization@ml")
        .says(
            "Job on-cpu in ml holds GPUs on on-cpu, and has left 1 of them idle for half an hour.")
        .node("on-cpu-almost")
        .utilization(minute -> minute < 100 || minute > 125 ? 0.9 : 0)
        .node("just-started-almost")
        .utilization(minute -> minute % 20 == 0 && minute < 130 ? 0.02 : 0)
        .with("gpumon_gpu_allocated_ratio{$G}", minute -> minute < 130 ? 0 : 1)
        .unheld()
        .with(
            "gpumon_holder_allocated_ratio{$G,$P,workload='Job new'}",
            minute -> minute < 130 ? Double.NaN : 1)
        .with(
            "gpumon_holder_utilization_ratio{$G,$P,workload='Job new'}",
            minute -> minute < 130 ? Double.NaN : 0)
        .node("idle")
        .utilization(minute -> 0)
        .with("gpumon_gpu_allocated_ratio{$G}", 0)
        .unheld()
        .fires("GpuIdleCapacity")
        .node("allocation-unknown-almost")
        .utilization(minute -> 0)
        .without("gpumon_gpu_allocated_ratio")
        .unheld()
        .node("peer-1")
        .heldBy("PyTorchJob", "big")
        .node("peer-2-almost")
        .heldBy("PyTorchJob", "big")
        .utilization(minute -> 0.6)
        .node("straggler")
        .heldBy("PyTorchJob", "big")
        .utilization(minute -> 0.35)
        .fires("GpuStraggler@ml")
        .node("set-1")
        .heldBy("JobSet", "big")
        .node("set-straggler")
        .heldBy("JobSet", "big")
        .utilization(minute -> 0.35)
        .fires("GpuStraggler@ml")
        .node("leader-1")
        .heldBy("LeaderWorkerSet", "llm")
        .node("leader-2-almost")
        .heldBy("LeaderWorkerSet", "llm")
        .utilization(minute -> 0.35)
        .node("service-1")
        .heldBy("Deployment", "api")
        .node("service-2-almost")
        .heldBy("Deployment", "api")
        .utilization(minute -> 0.35)
        .node("cooling")
        .temperature(minute -> 55 + Math.min(20, Math.max(0, minute - 70) / 3.0))
        .fires("GpuCooling")
        .node("warming-up-almost")
        .utilization(minute -> minute < 60 ? 0.4 : 0.95)
        .temperature(minute -> minute < 60 ? 45 : 75 - 30 * Math.exp((60 - minute) / 4.0))
        .node("spinning")
        .with("gpumon_gpu_power_watts{$G}", 100)
        .fires("GpuNotRealLoad@ml")
        .node("spinning-almost")
        .with("gpumon_gpu_power_watts{$G}", 160)
        .check(dir, "{}", ".+");
  }

  @Test
  void theSampleBudgetAlertFiresForATeamOverItsBudgetAlsoWhenTheLeaderChanges() {
    String rules = Disk.read(Path.of("config/prometheus/budgets.yaml"));
    String cost = Metric.TEAM_COST.id();
    String test =
        """
        rule_files: [%s]
        tests:
        - interval: 1m
          input_series:
          - {series: '%2$s{billing_team="vision",billing_currency="USD",pod="a"}', values: 15900x10 16100x10 stale}
          - {series: '%2$s{billing_team="vision",billing_currency="USD",pod="b"}', values: _x22 16100x30 0x20}
          - {series: '%2$s{billing_team="speech",billing_currency="USD",pod="a"}', values: 3999x80}
          - {series: '%2$s{billing_team="no-budget",billing_currency="USD",pod="a"}', values: 99999x80}
          alert_rule_test:
          - {eval_time: 10m, alertname: GpuBudgetNearlySpent}
          - eval_time: 30m
            alertname: GpuBudgetNearlySpent
            exp_alerts:
            - exp_labels: {billing_team: vision, billing_currency: USD, severity: warning}
              exp_annotations: {summary: Team vision has spent 80.5%% of this month's GPU budget.}
          - {eval_time: 70m, alertname: GpuBudgetNearlySpent}
        """
            .formatted(Disk.write(dir.resolve("budget.yaml"), rules), cost);

    try (var programs = new Programs(dir)) {
      Path file = Disk.write(dir.resolve("test.yaml"), test);
      assertThat(programs.run(Programs.tool("promtool"), "test", "rules", file.toString()))
          .contains("SUCCESS");
    }
  }

  @Test
  void aTenantOfASharedOrPartitionedCardIsJudgedByItsOwnWork() {
    RuleCases cases = operated(100);
    mig(cases, "busy-among-free", 0.95, 0);
    mig(cases, "modest-among-free", 0.31, 0);
    mig(cases, "idle-among-busy", 0, 0.95).fires("GpuWorkNotOnGpu@ml", "GpuLowUtilization@ml");
    mig(cases, "agent-first", 0.95, 0)
        .with("gpumon_gpu_engine_active_ratio{$G,GPU_I_ID='1'}", 0)
        .fires("GpuWorkNotOnGpu@ml", "GpuLowUtilization@ml");
    mig(cases, "over-one", 1.3, 0).with("gpumon_gpu_power_watts{$G}", 60);
    cases
        .node("intruded")
        .unheld()
        .holder("$P,workload='Job idle'", 1, minute -> 0)
        .fires("GpuWorkNotOnGpu@ml", "GpuLowUtilization@ml")
        .node("unmeasured-almost")
        .utilization(minute -> 0)
        .unheld()
        .holder("$P,workload='Job x'", 1, minute -> Double.NaN)
        .node("two-jobs")
        .unheld()
        .holder("pod_namespace='ml',pod_name='a',workload='Job a'", 0.5, minute -> 0.9)
        .holder("pod_namespace='ml',pod_name='b',workload='Job b'", 0.5, minute -> 0.9)
        .node("straggler")
        .heldBy("Job", "a")
        .utilization(minute -> 0.35)
        .fires("GpuStraggler@ml")
        .check(dir, "{}", "Gpu(WorkNotOnGpu|LowUtilization|Straggler|NotRealLoad)");
  }

  /** Seven instances, of which the first has a tenant whose use the agent does not know. */
  private static RuleCases mig(RuleCases cases, String node, double tenant, double others) {
    cases
        .node(node)
        .unheld()
        .without("gpumon_gpu_utilization_ratio")
        .holder("GPU_I_ID='1',$P,workload='Job " + node + "'", 1 / 7.0, minute -> Double.NaN);
    IntStream.rangeClosed(1, 7)
        .forEach(
            id ->
                cases.with(
                    "DCGM_FI_PROF_GR_ENGINE_ACTIVE{$U,GPU_I_ID='" + id + "'}",
                    id == 1 ? tenant : others));
    return cases;
  }

  @Test
  void anImpossibleSampleNeitherRaisesAnAlertNorEndsOne() {
    double blank = (double) 0x7ffffffffffffff2L;
    RuleCases cases = operated(130).judgedAtTheEnd();
    mig(cases, "mig", 0, 0)
        .with(
            "DCGM_FI_PROF_GR_ENGINE_ACTIVE{$U,GPU_I_ID='1'}", minute -> minute == 120 ? 2600 : 0.06)
        .fires("GpuLowUtilization@ml")
        .node("low")
        .utilization(minute -> 0.06)
        .with("DCGM_FI_DEV_GPU_UTIL{$U}", minute -> minute == 120 ? 2600 : 6)
        .fires("GpuLowUtilization@ml")
        .node("throttled")
        .with("gpumon_gpu_throttled{$G,reason='hw_slowdown'}", 1)
        .with("DCGM_FI_DEV_CLOCKS_EVENT_REASONS{$U}", minute -> minute == 128 ? blank : 8)
        .fires("GpuHardwareThrottling")
        .node("spikes-almost")
        .with("DCGM_FI_DEV_GPU_TEMP{$U}", minute -> minute == 115 ? 80_000 : 55)
        .with("DCGM_FI_DEV_MEMORY_TEMP{$U}", minute -> minute > 120 ? blank : 55)
        .with("DCGM_FI_DEV_ROW_REMAP_FAILURE{$U}", minute -> minute == 130 ? 2147483632 : 0)
        .with("DCGM_FI_DEV_RETIRED_SBE{$U}", 0)
        .with(
            "DCGM_FI_DEV_RETIRED_DBE{$U}",
            minute -> minute == 130 ? 140737488355328.0 : minute == 100 ? -1 : 0)
        .node("very-hot")
        .with("gpumon_gpu_memory_temperature_celsius{$G}", 110)
        .fires("HotMemory")
        .check(
            dir,
            "{alerts: {rules: [{name: HotMemory, metric: GpuMemoryTemperature, operator: Above,"
                + " threshold: 95}]}}",
            "HotMemory|Gpu(Low|Cooling|High|Hardware|R[eo][tw]).*");
  }

  @ParameterizedTest
  @CsvSource({"10, ''", "40, GpuWaitingBehindIdle"})
  void podsThatWaitBehindIdleOnesAlertAfterHalfAnHour(int minutes, String alert) {
    new RuleCases(45)
        .cluster()
        .with("gpumon_waiting_behind_idle_pods{model='H100'}", minute -> minute <= minutes ? 2 : 0)
        .fires(alert.isEmpty() ? new String[0] : new String[] {alert})
        .check(dir, "{}", "GpuWaitingBehindIdle");
  }

  @Test
  void aWorkloadsAlertHasItsTeamAlsoWhileTheOperatorRestarts() {
    new RuleCases(70)
        .node("on-cpu")
        .utilization(minute -> 0)
        .with(
            "gpumon_namespace_team_info{pod_namespace='ml',billing_team='old'}",
            minute -> minute < 20 ? 1 : Double.NaN)
        .with(
            "gpumon_namespace_team_info{pod_namespace='ml',billing_team='lab'}",
            minute -> minute >= 20 && minute < 60 ? 1 : Double.NaN)
        .fires("GpuWorkNotOnGpu@ml")
        .routedTo("lab")
        .keepsItsTeam("lab", 25)
        .check(dir, "{}", "GpuWorkNotOnGpu");
  }
}
