package dev.gpumon.e2e;

import dev.gpumon.api.Names;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.harness.RealNode;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.DevicePluginStandIn;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;

/** Our image, for the chart to install, under a real kubelet. */
abstract class OnRealNode extends InSandbox {
  ControlPlane cluster;
  RealNode node;
  Probe probe;
  Chart chart;
  GpuOperatorStandIn gpuOperator;

  @BeforeAll
  void startNode() {
    cluster = ControlPlane.onNode(address);
    node = new RealNode(cluster, address);
    probe = new Probe(cluster);
    chart = new Chart(cluster, 4);
    cluster.own(
        new DevicePluginStandIn("nvidia.com/gpu", List.of(Hardware.uuid(0), Hardware.uuid(1))));
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
  }

  @AfterEach
  void keepPodLogs() {
    Disk.write(
        cluster.programs.log("pods"),
        cluster.tryKubectl("", "get", "pods,events", "-A").text() + logs());
  }

  @AfterAll
  void stopNode() {
    if (cluster != null) {
      cluster.keepLogs(getClass().getSimpleName());
      cluster.close();
    }
  }

  String logs() {
    return cluster
        .tryKubectl(
            "",
            "logs",
            "-n",
            "gpumon",
            "-l",
            "app.kubernetes.io/name=gpumon",
            "--all-containers",
            "--ignore-errors",
            "--prefix",
            "--tail=200")
        .text();
  }

  /** The one Ready pod of this component. */
  Pod pod(String component) {
    return cluster
        .client
        .pods()
        .inNamespace(Chart.NAMESPACE)
        .withLabel(Names.COMPONENT_LABEL, component)
        .list()
        .getItems()
        .stream()
        .filter(Pods::isReady)
        .findFirst()
        .orElseThrow();
  }

  Scrape agent() {
    return Scrape.of(pod("agent").getStatus().getPodIP() + ":9402", "Bearer " + probe.token());
  }

  List<String> reasons(String... labels) {
    return agent().label("reason", "gpumon_process_info", labels);
  }

  void endWorkloads() {
    cluster.kubectl("delete", "pods", "--all", "-n", Workload.NAMESPACE);
    probe.awaitCondition("IllegalProcesses", "False NoneFound");
  }
}
