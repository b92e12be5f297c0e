package dev.gpumon.e2e;

import static dev.gpumon.e2e.RuleCases.OF_NO_NODE;
import static dev.gpumon.e2e.RuleCases.operated;

import java.nio.file.Path;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The alerts about gpumon's own parts and the exporter, under promtool. */
class MonitoringRulesTest {
  private static final String OF_THE_OPERATOR =
      "GpuNodesSilent|GpuOperatorNotScraped|GpuRolloutFailed|GpuClusterCheckFailed";
  @TempDir Path dir;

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
}
