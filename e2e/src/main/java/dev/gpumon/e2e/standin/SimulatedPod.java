package dev.gpumon.e2e.standin;

import dev.gpumon.base.Text;
import io.fabric8.kubernetes.api.model.Pod;

/** A pod on the simulated node. */
public interface SimulatedPod {
  enum State {
    STARTING,
    READY,
    CRASHING,
    SUCCEEDED,
    FAILED
  }

  /** Asked a few times a second. */
  State check();

  void stop();

  /** Ends it with no grace period, when the whole node goes. */
  default void kill() {
    stop();
  }

  default int restarts() {
    return 0;
  }

  /**
   * Its own address: one of loopback's for a pod that other pods must reach, or else one of the
   * {@link PodNetwork}.
   */
  default String ip() {
    return "";
  }

  /** Where its /metrics is, on loopback. */
  default String address() {
    throw new IllegalStateException("this pod serves nothing");
  }

  static String containerId(Pod pod, String container) {
    return Text.hash(pod.getMetadata().getUid() + container).repeat(7).substring(0, 64);
  }
}
