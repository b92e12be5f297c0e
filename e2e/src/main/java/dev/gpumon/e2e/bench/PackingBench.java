package dev.gpumon.e2e.bench;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.capacity.Audience;
import dev.gpumon.capacity.ClusterRoom;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitExplainer;
import dev.gpumon.capacity.WaitReason;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Scheduler;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.ListedPod;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Offers the pods of Alibaba's openb trace to the real scheduler, on the trace's own nodes, a
 * thousand at a time. Pods compete for room, so we are asked after each batch: none that the
 * scheduler has left may fit. Before each batch, none that it then binds may be one that cannot.
 */
public final class PackingBench {

  private static final int BATCH = 1000;

  private PackingBench() {}

  public static void main(String[] arguments) {
    if (arguments.length != 2) {
      throw new IllegalArgumentException(
          "give the trace's list of GPU nodes, and a list of its pods");
    }
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      cluster.createNamespaces("openb");
      OpenbPod.rows(Path.of(arguments[0])).parallelStream().forEach(row -> addNode(cluster, row));
      List<OpenbPod> pods = OpenbPod.read(Path.of(arguments[1]));
      long wronglyRefused = 0;
      long wronglyFitted = 0;
      for (int first = 0; first < pods.size(); first += BATCH) {
        pods.subList(first, Math.min(pods.size(), first + BATCH)).parallelStream()
            .forEach(pod -> addPod(cluster, pod));
        Set<String> cannotFit = waiting(cluster, reason -> reason != WaitReason.Fits);
        Process scheduler = Scheduler.start(cluster);
        Set<String> bound = Scheduler.awaitVerdicts(cluster, "openb");
        scheduler.destroyForcibly().onExit().join();
        wronglyRefused += cannotFit.stream().filter(bound::contains).count();
        wronglyFitted +=
            waiting(cluster, reason -> reason == WaitReason.Fits || reason == WaitReason.NotJudged)
                .size();
      }
      results.say("pods that the scheduler bound", Scheduler.bound(cluster, "openb").size(), "");
      results.say("GPU pods that it left", waiting(cluster, reason -> true).size(), "");
      results.atMost(
          0, "pods that it bound, and that we had said cannot fit", (double) wronglyRefused, "");
      results.atMost(
          0, "pods that it left, and that we say fit or cannot judge", (double) wronglyFitted, "");
    }
    results.exit();
  }

  private static Set<String> waiting(ControlPlane cluster, Predicate<WaitReason> wanted) {
    var pods = new PodTotals(Set.of());
    ListedPod.in(null).forEach(cluster.client, pods);
    if (pods.omitted() > 0) {
      throw new IllegalStateException(pods.omitted() + " waiting pods were left out");
    }
    var explainer =
        new WaitExplainer(
            new ClusterRoom(FleetSnapshot.NODES.list(cluster.client), pods, Map.of()),
            Audience.ADMINISTRATOR,
            Instant.now());
    return pods.waiting().stream()
        .map(explainer::explain)
        .filter(each -> each.reason() != WaitReason.Starting && wanted.test(each.reason()))
        .map(each -> each.pods().identity().pod())
        .collect(toSet());
  }

  private static void addNode(ControlPlane cluster, UnaryOperator<String> row) {
    String amounts =
        "{nvidia.com/gpu: %s, cpu: %sm, memory: %sMi, pods: 110}"
            .formatted(row.apply("gpu"), row.apply("cpu_milli"), row.apply("memory_mib"));
    cluster
        .api
        .post(
            "/api/v1/nodes",
            "{metadata: {name: %s, labels: {nvidia.com/gpu.product: %s}}, status: {capacity: %s, allocatable: %3$s}}"
                .formatted(row.apply("sn"), row.apply("model"), amounts))
        .orThrow();
  }

  /** The scheduler knows no parts of GPUs, so a pod asks for whole ones. */
  private static void addPod(ControlPlane cluster, OpenbPod pod) {
    cluster
        .api
        .post(
            "/api/v1/namespaces/openb/pods",
            """
            metadata: {name: %s}
            spec:
              containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: %d, cpu: %sm, memory: %sMi}}}]
              affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
                {matchExpressions: [{key: nvidia.com/gpu.product, operator: %s}]}]}}}
            """
                .formatted(
                    pod.name(),
                    pod.gpus(),
                    pod.cpuMilli(),
                    pod.memoryMib(),
                    pod.models().isEmpty() ? "Exists" : "In, values: " + pod.models()))
        .orThrow();
  }
}
