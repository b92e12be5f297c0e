package dev.gpumon.e2e.harness;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.fleet.ListedPod;
import java.util.List;
import java.util.Set;

/** The real kube-scheduler, for a control plane whose nodes are only objects. */
public final class Scheduler {
  private Scheduler() {}

  /** It runs until the control plane is reset. */
  public static Process start(ControlPlane cluster) {
    return cluster.programs.start(
        "scheduler",
        List.of(
            Programs.tool("kube-scheduler"),
            "--kubeconfig=" + cluster.kubeconfig,
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=500"));
  }

  /**
   * Waits until it has bound or refused every pod of the namespace that has no gate, and returns
   * the names of those that are bound.
   */
  public static Set<String> awaitVerdicts(ControlPlane cluster, String namespace) {
    Wait.until(
        "the scheduler",
        () ->
            ListedPod.in(namespace).list(cluster.client).stream()
                .noneMatch(
                    pod ->
                        pod.spec().nodeName().isEmpty()
                            && pod.status().condition("PodScheduled").isEmpty()));
    return bound(cluster, namespace);
  }

  public static Set<String> bound(ControlPlane cluster, String namespace) {
    return ListedPod.in(namespace).list(cluster.client).stream()
        .filter(pod -> !pod.spec().nodeName().isEmpty())
        .map(pod -> pod.metadata().name())
        .collect(toSet());
  }
}
