package dev.gpumon.node.workloads;

import dev.gpumon.node.grants.GrantInputs;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.kubelet.KubeletClient;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.PodWatch;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads this node's pods and claims from the API server, and their devices from the kubelet. Not
 * thread-safe.
 */
public final class LiveWorkloads implements Workloads, AutoCloseable {
  private static final Duration REFRESH = Duration.ofSeconds(30);
  private static final Duration RETRY = Duration.ofSeconds(4);

  private final PodWatch watch;
  private final KubeletClient kubelet;
  private final ClaimReader claims;
  private final Clock clock;
  private GrantInputs inputs = GrantInputs.NONE;
  private Instant nextRefresh = Instant.MIN;
  private @Nullable String kubeletProblem;

  public LiveWorkloads(KubernetesClient client, String node, Path kubeletSocket, Clock clock) {
    this.watch = new PodWatch(client, node, clock);
    this.kubelet = new KubeletClient(kubeletSocket);
    this.claims = new ClaimReader(client, node);
    this.clock = clock;
  }

  public PodWatch pods() {
    return watch;
  }

  public boolean hasSynced() {
    return watch.hasSynced();
  }

  /**
   * A container that starts also changes its pod. So the kubelet is asked when a pod changes, and
   * otherwise only seldom.
   */
  @Override
  public GrantInputs current() {
    List<NodePod> pods = watch.pods();
    if (!pods.equals(inputs.pods()) || clock.instant().isAfter(nextRefresh)) {
      inputs =
          new GrantInputs(
              pods, assignments(), watch.isCurrent() ? claims.read(pods) : inputs.claims());

      nextRefresh = clock.instant().plus(kubeletProblem == null ? REFRESH : RETRY);
    }
    return inputs;
  }

  /**
   * After a failure the old answer is dropped. Otherwise a new pod would be judged by the GPU of an
   * earlier pod of the same name.
   */
  private Assignments assignments() {
    try {
      kubeletProblem = null;
      return kubelet.read();
    } catch (IOException e) {
      kubeletProblem = e.getMessage();
      return Assignments.UNKNOWN;
    }
  }

  @Override
  public List<SourceState> sources() {
    return List.of(
        new SourceState("pods", watch.problem()),
        new SourceState("kubelet", kubeletProblem),
        new SourceState("claims", claims.problem()));
  }

  @Override
  public Set<String> confirmGone(Set<String> cgroupUids) {
    return watch.confirmGone(cgroupUids);
  }

  @Override
  public void close() {
    watch.close();
    kubelet.close();
  }
}
