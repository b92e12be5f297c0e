package dev.gpumon.e2e.harness;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.readiness.Readiness;

/** Questions that tests and stand-ins ask about a pod. */
public final class Pods {
  private Pods() {}

  /** Whether the pod is Ready and is not being deleted. */
  public static boolean isReady(Pod pod) {
    return !pod.isMarkedForDeletion() && Readiness.isPodReady(pod);
  }
}
