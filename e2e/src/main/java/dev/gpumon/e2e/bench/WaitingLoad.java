package dev.gpumon.e2e.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.e2e.standin.MadeUpFleet;
import java.util.Map;
import java.util.UUID;

/**
 * Fills the fleet with pods in two equal steps. At the end every GPU is held, and 5,000 of the
 * 100,000 pods wait, each in a workload of its own, in 32 shapes.
 */
record WaitingLoad(Stage stage, Results results) {

  /** The fleet's agents and exporters are 10,000 more. */
  private static final int PODS_PER_STEP = 45_000;

  private static final int GPU_PODS_PER_STEP = 20_000;
  private static final int WAITING_PER_STEP = 2500;

  private static final String POD =
      """
      apiVersion: v1
      kind: Pod
      metadata: {name: sample, labels: {app: train}}
      spec:
        containers:
          - {name: main, image: none, command: [python, train.py], env: [{name: RANK, value: "0"}]}
      """;

  void run() {
    double half = step(0);
    double whole = step(1);
    results.atMost(2.2, "why with twice the pods, over why before", whole / half, "times");
    results.say(
        "why, for one pod",
        stage.time("has waited", "why", "pod-20000", "-n", "team-0").wallSeconds(),
        "s");
    results.say("capacity", stage.time("H100", "capacity").wallSeconds(), "s");
    results.atMost(320, "waiting: the operator's peak resident memory", stage.peakMemory(), "MiB");
  }

  private double step(int step) {
    JsonNode sample = stage.cluster.api.dryRunCreate("default", POD).orThrow().json();
    stage.cluster.preload(0, PODS_PER_STEP, number -> pod(sample.deepCopy(), step, number));
    Stage.await(
        "the tenants' explanations",
        () ->
            stage
                .cluster
                .api
                .get(ApiPaths.of(GpuNamespaceReport.class, "team-0"))
                .body()
                .contains("Pod/pod-" + (step * PODS_PER_STEP + GPU_PODS_PER_STEP)));
    stage.quiet();
    results.say("pods that wait", (step + 1) * WAITING_PER_STEP, "");
    Stage.Cost why =
        stage.compare(
            results, 2, 3, new Stage.Run("why", "team-"), new Stage.Run("top", "40000 GPUs"));
    results.atMost(512, "the peak resident memory of why", why.peakMebibytes(), "MiB");
    return why.wallSeconds();
  }

  private static Map.Entry<String, String> pod(ObjectNode pod, int step, int number) {
    String name = "pod-" + (step * PODS_PER_STEP + number);
    String namespace = "team-" + number % MadeUpFleet.TEAMS;
    boolean waits = number >= GPU_PODS_PER_STEP && number < GPU_PODS_PER_STEP + WAITING_PER_STEP;
    pod.withObject("/metadata")
        .put("name", name)
        .put("namespace", namespace)
        .put("uid", UUID.randomUUID().toString());
    ObjectNode amounts =
        pod.withObject("/spec/containers/0/resources/requests")
            .put("cpu", waits ? "" + (8 + number / 8 % 4 * 8) : "4")
            .put("memory", "16Gi");
    if (waits) {
      amounts.put("nvidia.com/gpu", "" + (1 + number % 8));
    } else {
      if (number < GPU_PODS_PER_STEP) {
        amounts.put("nvidia.com/gpu", "1");
      }
      pod.withObject("/spec").put("nodeName", "node-" + number % Stage.MAX_NODES);
      pod.withObject("/status")
          .put("phase", "Running")
          .withArray("/conditions")
          .addObject()
          .put("type", "Ready")
          .put("status", "True");
    }
    pod.withObject("/spec/containers/0/resources").set("limits", amounts);
    return Map.entry("pods/" + namespace + "/" + name, pod.toString());
  }
}
