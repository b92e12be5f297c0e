package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;

import dev.gpumon.e2e.harness.Api;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * One seeded case for the real scheduler: a few nodes with pods on them, and one pod that waits.
 * Only that pod selects these nodes, so that all cases can share a cluster.
 */
final class SchedulingCase {
  static final String WAITING = "waiting";
  static final String RUNNING = "running";

  private final int number;
  private final Random random;
  private final Api api;

  SchedulingCase(int number, Api api) {
    this.number = number;
    this.random = new Random(new SplittableRandom(number).nextLong());
    this.api = api;
  }

  void create() {
    for (int node = 0; node <= random.nextInt(2); node++) {
      String name = "case-" + number + "-" + node;
      api.post("/api/v1/nodes", node(name)).orThrow();
      for (int pod = random.nextInt(3); pod > 0; pod--) {
        createRunning(name, name + "-" + pod);
      }
    }
    String selector =
        "nodeSelector: {case: 'c%d'%s}"
            .formatted(number, rarely(", nvidia.com/gpu.product: " + oneOf("H100", "L4")));
    api.post(
            "/api/v1/namespaces/" + WAITING + "/pods",
            "{metadata: {name: case-%d}, spec: {%s, %s%s%s%s}}"
                .formatted(
                    number,
                    containers(oneOf(1, 1, 2, 4, 4, 8)),
                    selector,
                    rarely(affinity()),
                    oneOf("", toleration()),
                    random.nextInt(40) == 0 ? ", schedulingGates: [{name: example.com/gate}]" : ""))
        .orThrow();
  }

  private String node(String name) {
    int gpus = oneOf(4, 8, 8, 8);
    String rest =
        "cpu: %s, memory: %s, pods: %d"
            .formatted(
                oneOf("16", "15500m", "32"),
                oneOf("64Gi", "68G", "128Gi"),
                oneOf(2, 110, 110, 110));
    String taint =
        "{key: dedicated, value: %s, effect: %s}"
            .formatted(oneOf("ml", "web"), oneOf("NoSchedule", "NoSchedule", "PreferNoSchedule"));
    return "{metadata: {name: %s, labels: {case: 'c%d', nvidia.com/gpu.product: %s, cards: '%d'%s}}, spec: {unschedulable: %s, taints: [%s]}, status: {capacity: {nvidia.com/gpu: %d, %s}, allocatable: {nvidia.com/gpu: %d, %9$s}}}"
        .formatted(
            name,
            number,
            oneOf("H100", "L4"),
            gpus,
            oneOf("", ", zone: a"),
            random.nextInt(10) == 0,
            rarely(taint),
            gpus,
            rest,
            gpus - oneOf(0, 0, 0, 0, 1));
  }

  /** With no kubelet, a pod that is deleted stays terminating. */
  private void createRunning(String node, String name) {
    String pods = "/api/v1/namespaces/" + RUNNING + "/pods";
    api.post(
            pods,
            "{metadata: {name: %s}, spec: {nodeName: %s, terminationGracePeriodSeconds: 9999, %s}}"
                .formatted(name, node, containers(oneOf(0, 1, 2, 4))))
        .orThrow();
    int fate = random.nextInt(10);
    if (fate < 2) {
      api.mergePatch(
          pods + "/" + name + "/status",
          "status: {phase: %s}".formatted(fate == 0 ? "Failed" : "Succeeded"));
    } else if (fate == 2) {
      api.mergePatch(pods + "/" + name + "/status", "status: {phase: Running}");
      api.post(
              pods + "/" + name + "/eviction",
              "{apiVersion: policy/v1, kind: Eviction, metadata: {name: " + name + "}}")
          .orThrow();
    }
  }

  private String containers(int gpus) {
    String init =
        IntStream.range(0, oneOf(0, 0, 1, 2, 3))
            .mapToObj(
                each ->
                    container(
                        "init-" + each, oneOf(0, 0, 0, 1, 4), oneOf("", "restartPolicy: Always, ")))
            .collect(joining(", "));
    // The pod's own requests must cover those of its containers.
    String podLevel =
        init.isEmpty()
            ? rarely(
                ", resources: {requests: {cpu: %d, memory: %dGi}}"
                    .formatted(oneOf(12, 16), oneOf(48, 64)))
            : "";
    return "containers: [%s], initContainers: [%s]%s%s"
        .formatted(
            container("main", gpus, ""), init, podLevel, rarely(", runtimeClassName: heavy"));
  }

  private String container(String name, int gpus, String more) {
    return "{name: %s, image: none, %sresources: {requests: {cpu: %s, memory: %s}%s}}"
        .formatted(
            name,
            more,
            oneOf("500m", "2", "4", "7750m", "8"),
            oneOf("1Gi", "8Gi", "16Gi", "32Gi", "34G"),
            gpus == 0 ? "" : ", limits: {nvidia.com/gpu: " + gpus + "}");
  }

  private String affinity() {
    String terms =
        IntStream.rangeClosed(0, random.nextInt(2))
            .mapToObj(
                each ->
                    oneOf(
                        "{matchExpressions: [{key: zone, operator: In, values: [a, b]}]}",
                        "{matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}",
                        "{matchExpressions: [{key: zone, operator: Exists}, {key: cards, operator:"
                            + " Gt, values: ['4']}]}",
                        "{matchExpressions: [{key: zone, operator: DoesNotExist}]}",
                        "{matchExpressions: [{key: cards, operator: Lt, values: ['8']}]}",
                        "{matchFields: [{key: metadata.name, operator: NotIn, values: [case-"
                            + number
                            + "-0]}]}",
                        "{}"))
            .collect(joining(", "));
    return ", affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
        + " {nodeSelectorTerms: ["
        + terms
        + "]}}}";
  }

  private String toleration() {
    return ", tolerations: [%s]"
        .formatted(
            oneOf(
                "{operator: Exists}",
                "{key: dedicated, value: ml}",
                "{key: dedicated, operator: Exists, effect: NoExecute}",
                "{key: node.kubernetes.io/unschedulable, operator: Exists}"));
  }

  private String rarely(String text) {
    return random.nextInt(5) == 0 ? text : "";
  }

  @SafeVarargs
  private <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
