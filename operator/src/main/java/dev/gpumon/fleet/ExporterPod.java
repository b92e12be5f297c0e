package dev.gpumon.fleet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * One pod of dcgm-exporter.
 *
 * @param configMap the metrics ConfigMap that it mounts; empty for none
 * @param address of its metrics port; empty until it has one
 * @param since when it last became Ready, or stopped being so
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

  /** The DaemonSet, its container, its Service and its app label. */
  public static final String NAME = "nvidia-dcgm-exporter";

  /** The same under a GPUCluster. */
  public static final String DRA_NAME = NAME + "-dra";

  /** The GPU Operator sets it to true on each node that should run one. */
  public static final String NODE_LABEL = "nvidia.com/gpu.deploy.dcgm-exporter";

  public static final Fields FIELDS =
      Fields.of(
          "metadata/creationTimestamp,deletionTimestamp",
          "spec/nodeName",
          "spec/volumes/name",
          "spec/volumes/configMap/name",
          "spec/containers/ports/name,containerPort",
          "status/podIP,startTime",
          "status/conditions/type,status,lastTransitionTime",
          "status/containerStatuses/name,restartCount",
          "status/containerStatuses/lastState/terminated/exitCode,reason,startedAt,finishedAt");

  /** Older GPU Operators set no probe, so a pod that is about to exit looks Ready for a while. */
  private static final Duration SOAK = Timings.fromSystemProperties().exporterSoak();

  private static final Duration STUCK = Duration.ofMinutes(3);
  private static final long SHORT_RUN_SECONDS = 60;

  public static ResourceQuery<ExporterPod> in(String namespace) {
    return new ResourceQuery<>(
            "the exporter's pods", Kube.path(namespace, "pods"), FIELDS, ExporterPod::of, 20_000)
        .labelled("app in (" + NAME + "," + DRA_NAME + ")");
  }

  public static ExporterPod of(JsonNode pod) {
    Instant created = Kube.time(pod.at("/metadata/creationTimestamp")).orElse(Instant.EPOCH);
    Instant since =
        Kube.time(Kube.condition(pod, "Ready").path("lastTransitionTime")).orElse(created);
    JsonNode status =
        pod.at("/status/containerStatuses")
            .valueStream()
            .filter(each -> each.path("name").asText().startsWith(NAME))
            .findFirst()
            .orElse(MissingNode.getInstance());
    JsonNode end = status.at("/lastState/terminated");
    int restarts = status.path("restartCount").asInt();
    Instant started = Kube.time(pod.at("/status/startTime")).orElse(created);
    boolean neverReady = !Kube.isReady(pod) && !since.isAfter(started.plusSeconds(2));
    Instant initialized =
        Kube.time(Kube.condition(pod, "Initialized").path("lastTransitionTime")).orElse(started);
    return new ExporterPod(
        pod.at("/metadata/namespace").asText().intern(),
        pod.at("/metadata/name").asText(),
        pod.at("/spec/nodeName").asText(),
        configMapOf(pod.path("spec")).intern(),
        address(pod),
        created,
        Kube.time(pod.at("/metadata/deletionTimestamp")).orElse(null),
        Kube.isReady(pod),
        since,
        restarts,
        restarts > 0 && (neverReady || hadNoLongRun(initialized, restarts, end)),
        end.isObject()
            ? "exit code "
                + end.path("exitCode").asInt()
                + ", "
                + Text.printable(end.path("reason").asText(), 60)
            : "cause not known");
  }

  /** The metrics ConfigMap that a pod of this spec mounts; empty for none. */
  public static String configMapOf(JsonNode spec) {
    return spec.path("volumes")
        .valueStream()
        .filter(volume -> volume.path("name").asText().equals("metrics-config"))
        .map(volume -> Text.printable(volume.at("/configMap/name").asText(), 253))
        .findFirst()
        .orElse("");
  }

  private static String address(JsonNode pod) {
    String ip = pod.at("/status/podIP").asText();
    int port =
        pod.at("/spec/containers")
            .valueStream()
            .flatMap(container -> container.path("ports").valueStream())
            .filter(each -> each.path("name").asText().equals("metrics"))
            .mapToInt(each -> each.path("containerPort").asInt())
            .findFirst()
            .orElse(9400);
    return ip.isEmpty() ? "" : (ip.contains(":") ? "[" + ip + "]" : ip) + ":" + port;
  }

  /**
   * A status holds only the last run. The others were short too if the pod's life has no room for a
   * long one, beside the kubelet's pauses: 10 s, doubling up to 5 minutes.
   */
  private static boolean hadNoLongRun(Instant initialized, int restarts, JsonNode end) {
    Instant finished = Kube.time(end.path("finishedAt")).orElse(initialized);
    long run =
        Duration.between(Kube.time(end.path("startedAt")).orElse(finished), finished).toSeconds();
    long pauses = (10L << Math.min(restarts, 5)) - 10 + 300L * Math.max(0, restarts - 5);
    return run <= SHORT_RUN_SECONDS
        && Duration.between(initialized, finished).toSeconds()
            <= pauses + (restarts + 1L) * (run + 10) + SHORT_RUN_SECONDS;
  }

  public boolean settled(Instant now) {
    return ready && !now.isBefore(since.plus(SOAK));
  }

  /** One restart can be chance. */
  public boolean keepsCrashing(Instant now) {
    return !settled(now) && deleted == null && restarts >= 2;
  }

  /** It is not merely starting or stopping. */
  public boolean sick(Instant now) {
    return deleted != null
        ? now.isAfter(deleted.plus(STUCK))
        : keepsCrashing(now) || (!ready && now.isAfter(since.plus(STUCK)));
  }

  /** Of the pods of one node, the one that counts. */
  public static ExporterPod later(ExporterPod one, ExporterPod other) {
    return Comparator.comparing((ExporterPod pod) -> pod.deleted() == null)
                .thenComparing(ExporterPod::created)
                .compare(one, other)
            >= 0
        ? one
        : other;
  }
}
