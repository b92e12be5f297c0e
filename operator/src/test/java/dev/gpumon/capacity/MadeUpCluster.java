package dev.gpumon.capacity;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Nodes and pods in YAML, for the tests of waits and capacity. A node has 8 H100, 96 cores and 1Ti.
 */
public class MadeUpCluster {
  protected final List<NodeFacts> nodes = new ArrayList<>();
  protected final List<ListedPod> pods = new ArrayList<>();
  private final Map<String, List<GpuHolder>> holders = new HashMap<>();

  protected void node(String name) {
    node(name, "{}");
  }

  /** {@code yaml} is merged over the usual node. */
  protected void node(String name, String yaml) {
    String amounts = "{nvidia.com/gpu: 8, cpu: 96, memory: 1Ti, pods: 110}";
    String usual =
        "{metadata: {name: %s, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}, status: {capacity: %s, allocatable: %2$s}}"
            .formatted(name, amounts);
    nodes.add(NodeFacts.of(merged(usual, yaml, NodeJson.class)));
  }

  private static <T> T merged(String usual, String yaml, Class<T> type) {
    try {
      return ApiJson.bind(
          Documents.JSON.readerForUpdating(Scene.yaml(usual)).readValue(Scene.yaml(yaml)), type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** {@code name} is like research/train-0, whose Job is then train. */
  protected void pod(String name, String requests, String yaml) {
    String[] parts = name.split("/", 2);
    String usual =
        "{metadata: {namespace: %s, name: %s, uid: uid-%2$s, creationTimestamp: '%s', ownerReferences: [{kind: Job, name: %s, uid: job}]}, spec: {containers: [{resources: {requests: {%s}}}]}, status: {phase: Pending}}"
            .formatted(
                parts[0],
                parts[1],
                Reports.NOW.minusSeconds(42 * 60),
                parts[1].replaceFirst("-[0-9]+$", ""),
                requests);
    pods.add(merged(usual, yaml, ListedPod.class));
  }

  protected void running(String node, String name, String requests) {
    pod(name, requests, "{spec: {nodeName: " + node + "}, status: {phase: Running}}");
  }

  /** Its pod is NAME-0, and has been idle for two days. */
  protected void idle(String node, String namespace, String name, int gpus) {
    running(node, namespace + "/" + name + "-0", "nvidia.com/gpu: " + gpus);
    holders
        .computeIfAbsent(node, any -> new ArrayList<>())
        .add(Reports.holder(0, namespace, name + "-0", 50, 0));
  }

  protected ClusterRoom room() {
    var totals = new PodTotals(Set.of());
    pods.forEach(totals);
    Map<String, NodeStatus> reports = new HashMap<>();
    holders.forEach((node, own) -> reports.put(node, Reports.of(own, List.of(), List.of())));
    return new ClusterRoom(nodes, totals, reports);
  }

  protected List<GpuWait> waits(Audience audience) {
    ClusterRoom room = room();
    var explainer = new WaitExplainer(room, audience, Reports.NOW);
    return room.pods.waiting().stream().map(waiting -> explainer.explain(waiting).text()).toList();
  }

  /** 24 GPUs are free, and research/train-0 asks for 8. */
  protected void fragment() {
    node(
        "gpu-12",
        "{spec: {unschedulable: true}, status: {conditions: [{type: GpuHealthy, status: 'False',"
            + " message: 'GPU 1 fell off the bus (XID 79). Reboot the node.'}]}}");
    for (int each = 1; each <= 3; each++) {
      node("gpu-0" + each);
      running("gpu-0" + each, "speech/asr-" + each, "nvidia.com/gpu: 7, cpu: 56, memory: 448Gi");
    }
    node("gpu-07");
    idle("gpu-07", "vision", "notebook", 3);
    node("gpu-31");
    running("gpu-31", "etl/crunch", "cpu: 76");
    pod("research/train-0", "nvidia.com/gpu: 8, cpu: 64, memory: 512Gi", "{}");
  }
}
