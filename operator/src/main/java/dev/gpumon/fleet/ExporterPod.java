package dev.gpumon.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.StatusCondition;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What we keep of one pod of dcgm-exporter. The operator follows a rollout by these, and each agent
 * finds its own node's exporter by one.
 *
 * @param configMap the metrics ConfigMap that it mounts; empty for none
 * @param address of its metrics port; empty until it has one
 * @param since when it last became Ready, or stopped being Ready
 * @param crashedFromStart whether every run of it, as far as its status tells, has ended at once
 * @param lastExit how its container last ended, in words
 */
public record ExporterPod(
    String namespace,
    String name,
    String node,
    String configMap,
    String address,
    Instant created,
    @Nullable Instant deleted,
    boolean ready,
    Instant since,
    int restarts,
    boolean crashedFromStart,
    String lastExit) {

  /** The name of the DaemonSet, its container and its Service, and the value of its app label. */
  public static final String NAME = "nvidia-dcgm-exporter";

  /** The name that they have when a GPUCluster runs the exporter. */
  public static final String DRA_NAME = NAME + "-dra";

  /** The GPU Operator sets this label to true on each node that should run an exporter. */
  public static final String NODE_LABEL = "nvidia.com/gpu.deploy.dcgm-exporter";

  private static final int MAX_PODS = 20_000;
  private static final int DEFAULT_PORT = 9400;
  private static final long SHORT_RUN_SECONDS = 60;

  /** The fields of the pod that we read. */
  public record Json(Metadata.Basic metadata, Spec spec, PodStatus status) {}

  /** The fields that we read of a pod's spec, or of a DaemonSet's template for one. */
  public record Spec(String nodeName, List<Volume> volumes, List<Container> containers) {
    /** The metrics ConfigMap that a pod of this spec mounts; empty for none. */
    public String metricsConfigMap() {
      return volumes.stream()
          .filter(volume -> volume.name().equals("metrics-config"))
          .map(volume -> Text.printable(volume.configMap().name(), 253))
          .findFirst()
          .orElse("");
    }

    private int metricsPort() {
      return containers.stream()
          .flatMap(container -> container.ports().stream())
          .filter(port -> port.name().equals("metrics"))
          .mapToInt(Port::containerPort)
          .findFirst()
          .orElse(DEFAULT_PORT);
    }
  }

  public record Volume(String name, ConfigMapRef configMap) {}

  public record ConfigMapRef(String name) {}

  public record Container(List<Port> ports) {}

  public record Port(String name, int containerPort) {}

  public static ResourceQuery<ExporterPod> in(String namespace) {
    return ResourceQuery.of(
            "the exporter's pods", ApiPaths.core(namespace, "pods"), Json.class, ExporterPod::of)
        .atMost(MAX_PODS)
        .labelled("app in (" + NAME + "," + DRA_NAME + ")");
  }

  public static ExporterPod of(Json pod) {
    PodStatus status = pod.status();
    Instant created = requireNonNullElse(pod.metadata().creationTimestamp(), Instant.EPOCH);
    Instant started = requireNonNullElse(status.startTime(), created);
    Instant since = transitionTime(status, "Ready").orElse(created);
    Instant initialized = transitionTime(status, "Initialized").orElse(started);
    boolean ready = pod.metadata().deletionTimestamp() == null && status.hasReadyCondition();
    boolean neverReady = !ready && !since.isAfter(started.plusSeconds(2));

    Optional<PodStatus.Container> container =
        status.containerStatuses().stream()
            .filter(each -> each.name().startsWith(NAME))
            .findFirst();
    int restarts = container.map(PodStatus.Container::restartCount).orElse(0);
    Optional<PodStatus.Terminated> lastRun = container.map(each -> each.lastState().terminated());
    return new ExporterPod(
        pod.metadata().namespace().intern(),
        pod.metadata().name(),
        pod.spec().nodeName(),
        pod.spec().metricsConfigMap().intern(),
        address(status.podIP(), pod.spec().metricsPort()),
        created,
        pod.metadata().deletionTimestamp(),
        ready,
        since,
        restarts,
        restarts > 0 && (neverReady || hadNoLongRun(initialized, restarts, lastRun)),
        lastRun
            .map(run -> "exit code " + run.exitCode() + ", " + Text.printable(run.reason(), 60))
            .orElse("cause not known"));
  }

  private static Optional<Instant> transitionTime(PodStatus status, String condition) {
    return status.condition(condition).map(StatusCondition::lastTransitionTime);
  }

  private static String address(String ip, int port) {
    if (ip.isEmpty()) {
      return "";
    }
    return (ip.contains(":") ? "[" + ip + "]" : ip) + ":" + port;
  }

  /**
   * A status holds only the last run. The earlier runs were short too if the pod's life has no room
   * for a long one beside the kubelet's pauses.
   */
  private static boolean hadNoLongRun(
      Instant initialized, int restarts, Optional<PodStatus.Terminated> lastRun) {
    Instant finished = lastRun.map(PodStatus.Terminated::finishedAt).orElse(initialized);
    Instant started = lastRun.map(PodStatus.Terminated::startedAt).orElse(finished);
    long runSeconds = Duration.between(started, finished).toSeconds();
    long lifeSeconds = Duration.between(initialized, finished).toSeconds();
    long allShortRuns = backOffSeconds(restarts) + (restarts + 1L) * (runSeconds + 10);
    return runSeconds <= SHORT_RUN_SECONDS && lifeSeconds <= allShortRuns + SHORT_RUN_SECONDS;
  }

  /** The sum of the kubelet's pauses between runs: 10 s at first, doubling up to 5 minutes. */
  private static long backOffSeconds(int restarts) {
    return (10L << Math.min(restarts, 5)) - 10 + 300L * Math.max(0, restarts - 5);
  }

  /** Picks which of a node's two pods counts: one that is not being deleted, else the newer. */
  public static ExporterPod later(ExporterPod one, ExporterPod other) {
    Comparator<ExporterPod> order =
        Comparator.comparing((ExporterPod pod) -> pod.deleted() == null)
            .thenComparing(ExporterPod::created);
    return order.compare(one, other) >= 0 ? one : other;
  }
}
