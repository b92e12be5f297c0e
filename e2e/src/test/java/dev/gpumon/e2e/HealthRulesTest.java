package dev.gpumon.e2e;

import static dev.gpumon.e2e.RuleCases.operated;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The alerts about sick hardware and misuse, under promtool. */
class HealthRulesTest {
  @TempDir Path dir;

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
