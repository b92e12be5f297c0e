package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Every rule under promtool. Each node is one case; a name that ends in "almost" is a near miss.
 */
class RulesTest {
  private static final String OF_THE_OPERATOR =
      "GpuNodesSilent|GpuOperatorNotScraped|GpuRolloutFailed|GpuClusterCheckFailed";
  private static final String OF_NO_NODE = "(GpuForwarding|Slurm|BeeGfs).+";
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
  void sickHardwareAndMisuseAreReportedButNotUnderMaintenance() {
    RuleCases cases =
        operated(30)
            .node("hot")
            .temperature(minute -> 86)
            .fires("GpuHighTemperature")
            .says("GPU 0 on hot is at 1 C, close to where it slows down.")
            .node("hot-for-its-model")
            .temperature(minute -> 78)
            .with("gpumon_gpu_slowdown_temperature_celsius{$G}", 80)
            .fires("GpuHighTemperature")
            .node("hot-almost")
            .temperature(minute -> 86)
            .with("gpumon_gpu_slowdown_temperature_celsius{$G}", 92)
            .node("hot-briefly-almost")
            .temperature(minute -> minute % 10 < 3 ? 90 : 70)
            .node("throttled")
            .with("gpumon_gpu_throttled{$G,reason='hw_slowdown'}", 1)
            .with("gpumon_gpu_throttled{$G,reason='hw_thermal'}", 1)
            .fires("GpuHardwareThrottling")
            .node("braked")
            .with("gpumon_gpu_throttled{$G,reason='power_brake'}", 1)
            .fires("GpuHardwareThrottling")
            .node("throttled-almost")
            .with("gpumon_gpu_throttled{$G,reason='power_cap'}", 1)
            .with("gpumon_gpu_throttled{$G,reason='sw_thermal'}", 1)
            .with("gpumon_gpu_throttled{$G,reason='hw_thermal'}", 0)
            .node("retiring")
            .with(
                "gpumon_gpu_retired_pages{$G,kind='uncorrectable'}", minute -> minute < 10 ? 0 : 1)
            .fires("GpuRetiredPages")
            .node("remapping")
            .with(
                "gpumon_gpu_remapped_rows{$G,kind='uncorrectable'}", minute -> minute < 10 ? 2 : 3)
            .fires("GpuRetiredPages")
            .node("worn-out")
            .with("gpumon_gpu_retired_pages{$G,kind='uncorrectable'}", 2)
            .with("gpumon_gpu_retired_pages{$G,kind='correctable'}", 58)
            .fires("GpuRetiredPages")
            .node("retiring-almost")
            .with("gpumon_gpu_retired_pages{$G,kind='uncorrectable'}", 2)
            .with("gpumon_gpu_retired_pages{$G,kind='correctable'}", 57)
            .with("gpumon_gpu_row_remap_failed{$G}", 0)
            .node("remap")
            .with("gpumon_gpu_row_remap_failed{$G}", 1)
            .fires("GpuRowRemapFailure")
            .node("check")
            .with("gpumon_health_check{$N,check='Ecc',result='fail'}", 1)
            .fires("GpuNodeCheckFailed")
            .node("check-almost")
            .with("gpumon_health_check{$N,check='Ecc',result='unknown'}", 1)
            .with(
                "gpumon_health_check{$N,check='Power',result='fail'}",
                minute -> minute < 3 ? 1 : Double.NaN)
            .node("misuse")
            .with(
                "gpumon_process_info{$G,$P,verdict='illegal',owner='Job ml/x',reason='NoGrant'}", 1)
            .fires("GpuIllegalProcess@ml")
            .node("misuse-almost")
            .with("gpumon_process_info{$G,$P,verdict='unknown'}", 1)
            .node("blind")
            .with("gpumon_source_up{$N,source='nvml'}", 0)
            .fires("GpuCoverageLost")
            .node("blind-almost")
            .with("gpumon_source_up{$N,source='nvml'}", minute -> minute < 8 ? 0 : 1)
            .node("maintenance-almost")
            .with("gpumon_maintenance{$N}", minute -> minute < 22 ? 1 : 0)
            .with("gpumon_source_up{$N,source='nvml'}", 0)
            .temperature(minute -> 99)
            .with("gpumon_gpu_row_remap_failed{$G}", 1)
            .node("harmless-xid-almost")
            .with("gpumon_xid_last_timestamp_seconds{$G,action='None'}", 0);
    for (String action : List.of("RestartJob", "Unknown")) {
      String series =
          "gpumon_xid_last_timestamp_seconds{$G,$P,kind='Xid',xid='13',meaning='A fault',action='"
              + action
              + "'}";
      cases
          .node("xid-" + action)
          .with(series, 0)
          .fires("GpuXid" + action + (action.equals("RestartJob") ? "@ml" : ""))
          .node("xid-" + action + "-almost")
          .with(series, -3601);
    }
    cases.check(dir, "{}", ".+");
  }

  @Test
  void aFaultsAlertFiresForJustAsLongAsItStands() {
    RuleCases cases = new RuleCases(130).judgedAtTheEnd();
    for (String action : List.of("Reset", "Reboot", "Replace")) {
      String fault =
          "gpumon_gpu_fault{$G,kind='Xid',xid='79',meaning='Fallen off the bus',action='"
              + action
              + "'}";
      cases
          .node(action)
          .with(fault, 1)
          .with("gpumon_maintenance{$N}", 1)
          .fires("GpuXid" + action)
          .node(action + "-repaired")
          .with(fault, minute -> minute < 124 ? 1 : Double.NaN)
          .with("gpumon_xid_last_timestamp_seconds{$G,action='" + action + "'}", 7200)
          .node(action + "-agent-restarts")
          .with(fault, minute -> minute < 120 ? 1 : Double.NaN)
          .with("gpumon_last_poll_timestamp_seconds{$N}", minute -> minute < 120 ? 1 : Double.NaN)
          .fires("GpuXid" + action);
    }
    cases
        .node("driver")
        .with(
            "gpumon_gpu_fault{$G,kind='DriverRequest',action='Reset',meaning='The driver asks for"
                + " it.'}",
            1)
        .fires("GpuNeedsRepair")
        .says("GPU-Reboot on Reboot had Xid 79: Fallen off the bus. Reboot the node.")
        .cluster()
        .with("gpumon_cordons{state='held_back'}", 2)
        .fires("GpuCordonCapReached")
        .check(dir, "{}", "GpuXid.+|GpuNeedsRepair|GpuCordonCapReached");
  }

  @Test
  void aPauseOfOverAnHourIsReportedThoughItMutesTheRest() {
    new RuleCases(70)
        .node("stuck")
        .with("gpumon_maintenance{$N}", 1)
        .temperature(minute -> 99)
        .fires("GpuMaintenanceStuck")
        .node("stuck-almost")
        .with("gpumon_maintenance{$N}", minute -> minute < 58 ? 1 : 0)
        .check(dir, "{}", "GpuMaintenanceStuck|GpuHighTemperature");
  }

  @Test
  void theOperatorsOwnAlertsFire() {
    new RuleCases(40)
        .cluster()
        .with("gpumon_nodes{coverage='none'}", minute -> minute < 18 ? 1 : Double.NaN)
        .with("gpumon_silent_nodes", 1)
        .with("gpumon_stalled{reason='RolledBack'}", 1)
        .with("gpumon_cluster_check{check='NodesReady',result='fail'}", 1)
        .fires(OF_THE_OPERATOR.split("\\|", -1))
        .check(dir, "{}", ".+");
    new RuleCases(20)
        .node("scraped")
        .cluster()
        .with("gpumon_nodes{coverage='full'}", 2)
        .fires("GpuNodesSilent")
        .check(dir, "{}", ".+");
  }

  @Test
  void anExporterThatServesNothingForANodesGpusFires() {
    RuleCases cases = operated(15).cluster().with("gpumon_exporter_pods{state='desired'}", 4);
    for (String state : List.of("failing", "down", "not_verified")) {
      cases
          .node(state)
          .with("gpumon_gpu_info{$G,vendor='nvidia'}", 1)
          .with("gpumon_exporter_state{$N,state='" + state + "'}", 1)
          .fires("GpuExporterNotServing");
    }
    cases
        .node("scraped-by-prometheus-almost")
        .with("gpumon_gpu_info{$G,vendor='nvidia'}", 1)
        .with("gpumon_exporter_state{$N,state='not_verified'}", 1)
        .with("DCGM_FI_DEV_FB_USED{$U}", 1)
        .node("restart-almost")
        .with("gpumon_gpu_info{$G,vendor='nvidia'}", 1)
        .with("gpumon_exporter_state{$N,state='down'}", minute -> minute < 4 ? 1 : Double.NaN)
        .node("no-gpu-almost")
        .with("gpumon_exporter_state{$N,state='failing'}", 1)
        .check(dir, "{}", "GpuExporterNotServing");
    new RuleCases(15)
        .node("disabled-almost")
        .with("gpumon_gpu_info{$G,vendor='nvidia'}", 1)
        .with("gpumon_exporter_state{$N,state='down'}", 1)
        .check(dir, "{}", "GpuExporterNotServing");
  }

  @Test
  void aFailingPartOfTheOperatorIsNotTakenForOneThatIsNotScraped() {
    new RuleCases(20)
        .cluster()
        .with("gpumon_part_up{part='fleet'}", 0)
        .with("gpumon_part_up{part='install'}", 1)
        .fires("GpuOperatorFailing")
        .check(dir, "{}", ".+");
  }

  @Test
  void theOperatorsOwnAlertsSitOutAShortSpell() {
    IntToDoubleFunction briefly = minute -> minute < 4 ? 1 : 0;
    new RuleCases(30)
        .node("a")
        .cluster()
        .with("gpumon_nodes{coverage='full'}", minute -> minute < 10 ? Double.NaN : 1)
        .with("gpumon_silent_nodes", briefly)
        .with("gpumon_stalled{reason='Reverted'}", briefly)
        .with("gpumon_cluster_check{check='NodesReady',result='pass'}", 1)
        .check(dir, "{}", ".+");
  }

  /**
   * Four nodes of one job, with noise, checkpoints, evaluations and the day's swing in temperature.
   */
  @Test
  void aNoisyButHealthyDayFiresNothing() {
    var random = new Random(7);
    RuleCases cases = operated(24 * 60);
    for (int i = 0; i < 4; i++) {
      double[] load =
          IntStream.rangeClosed(0, 24 * 60)
              .mapToDouble(
                  minute ->
                      minute < 12 || minute % 30 < 2
                          ? 0.02
                          : minute % 240 < 15
                              ? 0.45
                              : Math.min(1, 0.88 + 0.1 * random.nextGaussian()))
              .toArray();
      cases
          .node("node-" + i)
          .heldBy("Job", "train")
          .utilization(minute -> load[minute])
          .with("gpumon_gpu_power_watts{$G}", minute -> 70 + 310 * load[minute])
          .temperature(
              minute ->
                  45 + 28 * load[minute] + 4 * Math.sin(minute / 230.0) + random.nextGaussian())
          .with(
              "gpumon_gpu_throttled{$G,reason='power_cap'}", minute -> load[minute] > 0.9 ? 1 : 0);
    }
    cases.check(dir, "{}", ".+");
  }

  @Test
  void eachOfTheUsersMetricsFiresPastItsThresholdAndWithinItsScope() {
    String rules =
        Stream.of(AlertsSpec.Measure.values())
            .map(
                metric ->
                    "{name: Is%1$s, metric: %1$s, operator: Above, threshold: 50}"
                        .formatted(metric))
            .collect(joining(", "));
    RuleCases cases = operated(12);
    for (int level : List.of(51, 49)) {
      cases
          .node("at-" + level)
          .utilization(minute -> level / 100.0)
          .temperature(minute -> level)
          .with("gpumon_gpu_memory_temperature_celsius{$G}", level)
          .with("gpumon_gpu_memory_copy_utilization_ratio{$G}", level / 100.0)
          .with("gpumon_container_sm_utilization_ratio{$G,$P}", level / 100.0)
          .with("node_uname_info{instance='" + level + "',nodename='at-" + level + "'}", 1)
          .with(
              "node_cpu_seconds_total{instance='" + level + "',mode='idle'}",
              minute -> minute * 0.6 * (100 - level))
          .with("node_cpu_seconds_total{instance='" + level + "',mode='iowait'}", 0)
          .with("node_memory_MemTotal_bytes{instance='" + level + "'}", 100)
          .with("node_memory_MemAvailable_bytes{instance='" + level + "'}", 100 - level)
          .with("gpumon_gpu_memory_total_bytes{$G}", 100)
          .with("gpumon_container_memory_allocated_bytes{$G,$P}", 100);
      Stream.of(
              "gpu_power_watts{$G}",
              "gpu_memory_used_bytes{$G}",
              "container_memory_used_bytes{$G,$P}",
              "illegal_processes{$N}",
              "disk_temperature_celsius{$N}",
              "logged_in_users{$N}")
          .forEach(name -> cases.with("gpumon_" + name, level));
      if (level > 50) {
        Stream.of(AlertsSpec.Measure.values())
            .forEach(
                metric ->
                    cases.fires("Is" + metric + (metric.name().startsWith("Pod") ? "@ml" : "")));
      }
    }
    cases
        .fires("IsScoped@ml")
        .says("GpuPower of GPU 0 on at-51 is 1 (> 50).")
        .check(
            dir,
            "{alerts: {rules: ["
                + rules
                + ", {name: IsScoped, metric: GpuTemperature, operator: AtLeast, threshold: 49,"
                + " node: at-49, namespace: ml, labels: {note: '{{ broken'}}, {name: IsElsewhere,"
                + " metric: GpuTemperature, operator: Below, threshold: 99, namespace: other},"
                + " {name: IsTooSoon, metric: GpuTemperature, operator: Below, threshold: 99, for:"
                + " 1h}]}}",
            "Is.+");
  }

  @Test
  void aForwarderThatFallsBehindOrIsRefusedIsReported() {
    String pending = "vmagent_remotewrite_pending_data_bytes{instance='f',job='gpumon-forwarder'}";
    String requests =
        "vmagent_remotewrite_requests_total{instance='f',job='gpumon-forwarder',status_code='%s'}";
    operated(30)
        .with(pending, minute -> 50_000.0 * minute)
        .with(requests.formatted("400"), minute -> minute)
        .fires("GpuForwardingBacklog", "GpuForwardingRejected")
        .check(dir, "{}", OF_NO_NODE);
    operated(30)
        .with(pending, minute -> minute > 5 && minute < 15 ? 1e6 : 0)
        .with(requests.formatted("2XX"), minute -> minute)
        .with(requests.formatted("400"), 3)
        .with(pending.replace("gpumon-forwarder", "theirs"), 1e9)
        .check(dir, "{}", OF_NO_NODE);
  }

  @ParameterizedTest
  @CsvSource({
    "5, 95, 0, SlurmBacklog",
    "5, 10, 95, SlurmBacklog",
    "5, 85, 85,",
    "0, 95, 95,",
    "0, 20, 20, SlurmOversized",
    "0, 20, 35,",
    "0, 35, 20,",
    "1, 20, 20,"
  })
  void aSlurmClusterIsTooSmallOrTooLarge(int pending, int cpus, int gpus, String alert) {
    operated(730)
        .with("slurm_jobs_pending", pending)
        .with("slurm_jobs_cpus_alloc", cpus)
        .with("slurm_jobs_gpus_alloc", gpus)
        .with("gpumon_slurm_cpus_up", 100)
        .with("gpumon_slurm_gpus_up", 100)
        .fires(Stream.ofNullable(alert).toArray(String[]::new))
        .check(dir, "{}", OF_NO_NODE);
  }

  @Test
  void slurmsFaultsAreReportedOnceTheyLast() {
    String down = "gpumon_slurm_nodes{state='down'}";
    String up = "gpumon_slurm_source_up{source='slurmrestd'}";
    String quota = "gpumon_beegfs_quota_used_ratio{group='a',pool='p'}";
    operated(40)
        .with(down, 1)
        .with(up, 0)
        .with(quota, 0.95)
        .fires("SlurmNodesDown", "SlurmCollectorFailing", "BeeGfsQuotaNearlyFull")
        .check(dir, "{}", OF_NO_NODE);
    operated(40)
        .with("gpumon_beegfs_quota_stale", 1)
        .fires("SlurmCollectorFailing")
        .check(dir, "{}", OF_NO_NODE);
    operated(40)
        .with(down, minute -> minute < 20 ? 1 : 0)
        .with(up, minute -> minute % 5 == 0 ? 1 : 0)
        .with(quota, 0.89)
        .with("gpumon_beegfs_quota_stale", 0)
        .check(dir, "{}", OF_NO_NODE);
  }

  @Test
  void slurmsAllocationsFeedTheIdleDiagnoses() {
    RuleCases cases = operated(150);
    slurm(cases, "runs-nothing", 1, 1)
        .utilization(minute -> 0)
        .fires("GpuWorkNotOnGpu", "GpuLowUtilization")
        .says(
            "Slurm job 7 holds GPUs on runs-nothing, and has left 1 of them idle for half an"
                + " hour.");
    slurm(cases, "free", 0, 0).utilization(minute -> 0).fires("GpuIdleCapacity");
    slurm(cases, "job-not-listed-almost", 1, 0).utilization(minute -> 0);
    slurm(cases, "process-not-placed-almost", 1, 1);
    // Slurm calls the job's GPU 0. The driver calls it 1, and its GPU 0 is the free one.
    String second = "{$N,UUID='GPU-second',gpu='1'";
    slurm(cases, "renumbered", 1, 1)
        .utilization(minute -> 0)
        .with("gpumon_slurm_job_gpu_info{$N,gpu='0',slurm_job='7'}", 1)
        .with("gpumon_gpu_info" + second + "}", 1)
        .with("gpumon_gpu_utilization_ratio" + second + "}", 0.9)
        .with("gpumon_holder_allocated_ratio" + second + ",workload='Slurm job 7'}", 1)
        .with("gpumon_holder_utilization_ratio" + second + ",workload='Slurm job 7'}", 0.9)
        .fires("GpuIdleCapacity")
        .check(dir, "{}", "Gpu(WorkNotOnGpu|LowUtilization|IdleCapacity)");
  }

  private static RuleCases slurm(RuleCases cases, String node, int given, int toTheJob) {
    return cases
        .node(node)
        .unheld()
        .without("gpumon_gpu_allocated_ratio")
        .with("slurm_node_gpus_alloc{$N}", given)
        .with("gpumon_slurm_job_node_gpus{$N,slurm_job='7'}", toTheJob);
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

  @Test
  void aBuiltInAlertCanBeDisabled() {
    operated(10)
        .node("hot")
        .temperature(minute -> 99)
        .with("gpumon_gpu_row_remap_failed{$G}", 1)
        .fires("GpuRowRemapFailure")
        .check(dir, "{alerts: {disabledAlerts: [GpuHighTemperature]}}", ".+");
  }

  private static RuleCases operated(int minutes) {
    return new RuleCases(minutes).cluster().with("gpumon_nodes{coverage='full'}", 1);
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

  @Test
  void aRepeatOffenderHasAnAlertOfItsOwn() {
    new RuleCases(5)
        .node("lemon")
        .with(
            "gpumon_gpu_fault{$N,UUID='GPU-a',kind='RepeatOffender',action='Inspect',meaning='GPU 0"
                + " has failed 3 times in 30 days.'}",
            1)
        .fires("GpuRepeatOffender")
        .says("On lemon: GPU 0 has failed 3 times in 30 days.")
        .check(dir, "{}", "GpuXid.+|GpuNeedsRepair|GpuRepeatOffender");
  }
}
