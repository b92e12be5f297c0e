package dev.gpumon.e2e;

import static dev.gpumon.e2e.RuleCases.operated;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.monitoring.AlertsSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What holds for the rules as a whole, and the alerts that users configure, under promtool. */
class RulesTest {
  @TempDir Path dir;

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
  void aBuiltInAlertCanBeDisabled() {
    operated(10)
        .node("hot")
        .temperature(minute -> 99)
        .with("gpumon_gpu_row_remap_failed{$G}", 1)
        .fires("GpuRowRemapFailure")
        .check(dir, "{alerts: {disabledAlerts: [GpuHighTemperature]}}", ".+");
  }
}
