package dev.gpumon.e2e.demo;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.e2e.harness.Api;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.Map;

/**
 * Stores the demo's namespaces, nodes and pods. They go straight into etcd, since the API server
 * would give them all the present time as their age.
 */
record DemoObjects(ControlPlane cluster, Instant begin) {
  private static final String POD =
      """
      apiVersion: v1
      kind: Pod
      metadata:
        name: %s
        labels: %s
        ownerReferences: [{apiVersion: example.com/v1, kind: %s, name: %s, uid: %s, controller: true}]
      spec:
        nodeName: "%s"
        # The simulated node leaves a pod with an affinity alone.
        affinity: {nodeAffinity: {}}
        nodeSelector: {pool: %s}
        containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: %d, cpu: %d, memory: %dGi}}}]
      """;

  /** Returns the namespace's UID. */
  String addNamespace(String name, String team) {
    ObjectNode namespace =
        prepare(
            "",
            "{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {team: %s}}}"
                .formatted(name, team));
    store("namespaces/" + name, namespace, begin);
    return namespace.at("/metadata/uid").asText();
  }

  /** Adds the Node, or completes the simulated one. Returns its UID. */
  String addNode(String name, NodeType type) {
    Api.Reply stored = cluster.api.get("/api/v1/nodes/" + name);
    ObjectNode node =
        stored.ok()
            ? stored.as(ObjectNode.class)
            : prepare(
                "",
                "{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {conditions: [{type: Ready, status: 'True'}]}}"
                    .formatted(name));
    type.labels().forEach(node.withObject("/metadata/labels")::put);
    type.amounts().forEach(node.withObject("/status/capacity")::put);
    type.amounts().forEach(node.withObject("/status/allocatable")::put);
    store("minions/" + name, node, begin);
    return node.at("/metadata/uid").asText();
  }

  /** Adds the job's pod for a node. If the node's name is empty, the pod waits. */
  void addPod(DemoJob job, String node, NodeType type) {
    PodFacts facts = job.podOn(node);
    ObjectNode pod =
        prepare(
            job.namespace(),
            POD.formatted(
                facts.name(),
                Kube.SERIALIZATION.asJson(facts.labels()),
                job.kind(),
                job.name(),
                job.uid(job.workload()),
                node,
                type.pool,
                job.gpus(),
                8 * job.gpus(),
                64 * job.gpus()));
    pod.withObject("/metadata").put("uid", facts.uid());
    if (!node.isEmpty()) {
      ObjectNode status =
          pod.withObject("/status")
              .put("phase", "Running")
              .put("startTime", Timestamps.format(job.start()));
      status.withArray("/conditions").addObject().put("type", "Ready").put("status", "True");
      status
          .withArray("/containerStatuses")
          .addObject()
          .put("name", "main")
          .put("ready", true)
          .withObject("/state/running");
    }
    store("pods/" + job.namespace() + "/" + facts.name(), pod, job.start());
  }

  private ObjectNode prepare(String namespace, String yaml) {
    return cluster.api.dryRunCreate(namespace, yaml).orThrow().as(ObjectNode.class);
  }

  private void store(String key, ObjectNode object, Instant created) {
    object
        .withObject("/metadata")
        .put("creationTimestamp", Timestamps.format(created))
        .remove("resourceVersion");
    cluster.preload(0, 1, number -> Map.entry(key, object.toString()));
  }
}
