package dev.gpumon.e2e.demo;

import com.sun.net.httpserver.HttpHandler;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.GpuNodeReport;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Threads;
import dev.gpumon.base.http.WebServer;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.ByteArrayInputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Stands in for the kubelets and the agents of the made-up nodes while the demo runs: it starts the
 * agents' pods, ends deleted pods, and writes the nodes' reports and accounts.
 */
final class DemoKubelets implements AutoCloseable {
  private final ControlPlane cluster;
  private final List<DemoNode> nodes;
  private final Map<String, String> addresses = new HashMap<>();
  private final Map<String, NodeStatus> reported = new HashMap<>();
  private final ScheduledExecutorService loop;

  DemoKubelets(ControlPlane cluster, List<DemoNode> nodes) {
    this.cluster = cluster;
    this.nodes = nodes;
    nodes.forEach(node -> addresses.put(node.name, serveLiveFigures(node)));
    loop = Threads.repeat("made-up-nodes", Duration.ofSeconds(1), this::sync);
  }

  private String serveLiveFigures(DemoNode node) {
    Map<String, HttpHandler> routes = new HashMap<>();
    node.pages
        .byPath()
        .forEach(
            (path, rows) ->
                routes.put(
                    path,
                    exchange ->
                        WebServer.send(
                            exchange,
                            200,
                            "application/json",
                            new ByteArrayInputStream(
                                Documents.JSON.writeValueAsBytes(rows.get().toList())))));
    var server =
        cluster.own(
            new WebServer(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), routes));
    return cluster.podNetwork.addressFor(server.port());
  }

  private void sync() {
    List<Pod> pods = cluster.client.pods().inAnyNamespace().list().getItems();
    for (DemoNode node : nodes) {
      node.poll(Instant.now());
      node.accounts.forEach(new StoredLedger(cluster.client)::write);
      node.accounts.clear();
      pods.stream().filter(pod -> belongsOn(pod, node.name)).forEach(pod -> sync(node, pod));
    }
  }

  /** A DaemonSet names its pod's node in the affinity. */
  private static boolean belongsOn(Pod pod, String node) {
    return node.equals(pod.getSpec().getNodeName())
        || Kube.SERIALIZATION.asJson(pod.getSpec().getAffinity()).contains('"' + node + '"');
  }

  private void sync(DemoNode node, Pod pod) {
    String name = pod.getMetadata().getName();
    String path = "/api/v1/namespaces/" + pod.getMetadata().getNamespace() + "/pods/" + name;
    if (pod.getMetadata().getDeletionTimestamp() != null) {
      node.podDeleted(pod.getMetadata().getUid());
      cluster.api.delete(path);
    } else if (name.startsWith(Names.AGENT)) {
      if (!Pods.isReady(pod)) {
        cluster.api.post(
            path + "/binding",
            "{metadata: {name: %s}, target: {name: %s}}".formatted(name, node.name));
        cluster.api.mergePatch(
            path + "/status",
            "status: {phase: Running, podIP: '%s', conditions: [{type: Ready, status: 'True', lastTransitionTime: '%s'}]}"
                .formatted(addresses.get(node.name), Timestamps.format(Instant.now())));
      }
      NodeStatus report = node.report(name);
      if (!report.equals(reported.get(node.name))) {
        writeReport(cluster, node.name, report);
        reported.put(node.name, report);
      }
    }
  }

  static void writeReport(ControlPlane cluster, String node, NodeStatus status) {
    var report = new GpuNodeReport();
    report.setMetadata(new ObjectMetaBuilder().withName(node).build());
    cluster.client.resource(report).serverSideApply();
    report.setStatus(status);
    cluster.client.resource(report).subresource("status").patch(ApiWrites.apply("agent", true));
  }

  @Override
  public void close() {
    loop.shutdown();
    Wait.until("the made-up nodes to stop", loop::isTerminated);
  }
}
