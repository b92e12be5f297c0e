package dev.gpumon.reconcile;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeOffer;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Describes a cluster for the tests of parts. A test changes it between two passes. */
public final class SnapshotBuilder {
  private static final Map<String, String> GPU_LABELS = Map.of("nvidia.com/gpu.present", "true");

  private final Map<String, NodeFacts> nodes = new TreeMap<>();
  private final Map<String, NodeStatus> reports = new TreeMap<>();
  private final Set<String> readyAgents = new HashSet<>();
  private String uid = "uid-1";
  private String spec = "{}";
  private GpuMonitoringStatus status;

  /** Adds a GPU node whose Ready agent has written this report, or replaces its report. */
  public SnapshotBuilder reporting(String node, NodeStatus report) {
    if (!nodes.containsKey(node)) {
      gpuNode(node, NodeMarks.NONE);
    }
    reports.put(node, report);
    readyAgents.add(node);
    return this;
  }

  /** Adds a GPU node with no agent, or replaces its marks. */
  public SnapshotBuilder gpuNode(String name, NodeMarks marks) {
    return node(name, GPU_LABELS, /* ready= */ true, marks);
  }

  public SnapshotBuilder node(
      String name, Map<String, String> labels, boolean ready, NodeMarks marks) {
    nodes.put(
        name,
        new NodeFacts(
            name,
            labels,
            ready,
            false,
            Set.of(),
            Reports.NOW.minusSeconds(3600),
            marks,
            "uid-" + name,
            0,
            NodeOffer.NONE));
    return this;
  }

  /** Adds a node whose device plugin offers these resources. */
  public SnapshotBuilder offering(String name, Map<String, String> labels, Set<String> resources) {
    nodes.put(
        name,
        new NodeFacts(
            name,
            labels,
            true,
            true,
            resources,
            Reports.NOW,
            NodeMarks.NONE,
            name,
            0,
            NodeOffer.NONE));
    return this;
  }

  public SnapshotBuilder agentNotReady(String node) {
    readyAgents.remove(node);
    return this;
  }

  public SnapshotBuilder spec(String yaml) {
    spec = yaml;
    return this;
  }

  public SnapshotBuilder uid(String newUid) {
    uid = newUid;
    return this;
  }

  public SnapshotBuilder status(GpuMonitoringStatus stored) {
    status = stored;
    return this;
  }

  public StoredGpuMonitoring resource() {
    var object =
        (ObjectNode)
            Scene.yaml(
                "{apiVersion: gpumon.dev/v1alpha1, kind: GpuMonitoring, metadata: {name: cluster, uid: %s, generation: 1, resourceVersion: '7'}, spec: %s}"
                    .formatted(uid, spec));
    if (status != null) {
      object.set("status", Kube.SERIALIZATION.convertValue(status, JsonNode.class));
    }
    return StoredGpuMonitoring.parse(object.toString());
  }

  public Snapshot build() {
    List<AgentPod> agents =
        readyAgents.stream()
            .map(node -> new AgentPod(node, reports.get(node).agentPod(), false, null))
            .toList();
    List<StoredNodeReport> stored =
        reports.entrySet().stream()
            .map(each -> new StoredNodeReport(each.getKey(), each.getValue(), null))
            .toList();
    List<NodeFacts> facts = List.copyOf(nodes.values());
    return Snapshot.of(
        resource(),
        new Result.Known<>(facts),
        new Result.Known<>(new FleetSnapshot(facts, agents, stored, null)));
  }

  /** Builds a snapshot in which the Nodes are known and the reports are not. */
  public Snapshot buildWithFailedReports(String cause) {
    return Snapshot.of(
        resource(), new Result.Known<>(List.copyOf(nodes.values())), new Result.Failed<>(cause));
  }

  /** Returns a report of a fully seen node with no holder, finding or fault. */
  public static NodeStatus cleanReport() {
    return Reports.of(List.of(), List.of(), List.of());
  }

  /** Returns a report with a fault that was first seen in this minute of the hour. */
  public static NodeStatus brokenReport(int minute) {
    String seen = Reports.NOW.plusSeconds(60L * minute).toString();
    var fault =
        new GpuFault(
            "f", "Xid", 79, "Reboot", null, 0, "", "GPU 0 fell off the bus.", seen, "", List.of());
    return Reports.of(List.of(), List.of(), List.of(fault));
  }
}
