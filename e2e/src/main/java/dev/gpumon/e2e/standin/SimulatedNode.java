package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.standin.SimulatedPod.State;
import io.fabric8.kubernetes.api.model.BindingBuilder;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Stands in for the scheduler and the kubelet of a one-node cluster, with no root and no
 * containers.
 */
public final class SimulatedNode implements AutoCloseable {
  public final FakeHost host;
  public final PodResourcesStandIn podResources;

  /** ConfigMaps that an exporter pod has tried to mount and not found. */
  public final Set<String> missingMounts = ConcurrentHashMap.newKeySet();

  /** Given a node's name and the CSV, whether the exporter crashes there. */
  public volatile BiPredicate<String, String> exporterFault = (node, csv) -> false;

  /**
   * Given a node's name and the CSV, whether the exporter's scrapes fail there while it stays
   * Ready.
   */
  public volatile BiPredicate<String, String> scrapeFault = (node, csv) -> false;

  /**
   * Pods report having been Ready for this long, so that tests need not sit out the operator's
   * wait.
   */
  public volatile Duration headStart = Duration.ofMinutes(1);

  /** While set, no pod is started, restarted or reported on. */
  public volatile boolean paused;

  /** No pod of these nodes is started, restarted or reported on. */
  public final Set<String> heldNodes = ConcurrentHashMap.newKeySet();

  /**
   * Replacements for the waits of {@code Timings}, by name. The operator and the agents get them
   * when their pod starts. Without any, they run at their real pace.
   */
  public final Map<String, Duration> timings = new ConcurrentHashMap<>();

  private final Set<String> names = ConcurrentHashMap.newKeySet();
  private final ControlPlane cluster;
  private final KubernetesClient client;
  private final Map<String, SimulatedPod> running = new ConcurrentHashMap<>();
  private final SharedIndexInformer<Pod> pods;
  private final ScheduledExecutorService loop;

  public SimulatedNode(ControlPlane cluster) {
    this(
        cluster,
        Hardware.GPUS,
        IntStream.range(0, Hardware.GPUS).mapToObj(Hardware::uuid).toList());
  }

  public SimulatedNode(ControlPlane cluster, int gpus, List<String> deviceIds) {
    this.cluster = cluster;
    this.client = cluster.client;
    this.host = new FakeHost(cluster.programs, gpus);
    host.runContainerd();
    this.podResources = new PodResourcesStandIn(host.root, deviceIds);
    addNode(Hardware.NODE, "nvidia.com/gpu.present", GpuOperatorStandIn.NODE_LABEL);
    this.pods = Informers.start(client.pods().inAnyNamespace(), () -> {});
    this.loop = Threads.repeat("kubelet", Duration.ofMillis(100), this::sync);
  }

  /** A node whose pods run here too. Each label is set to true. */
  public void addNode(String name, String... labels) {
    names.add(name);
    client
        .resource(
            new NodeBuilder()
                .withNewMetadata()
                .withName(name)
                .withLabels(Stream.of(labels).collect(toMap(label -> label, label -> "true")))
                .endMetadata()
                .withNewStatus()
                .addNewCondition()
                .withType("Ready")
                .withStatus("True")
                .endCondition()
                .endStatus()
                .build())
        .create();
  }

  /** Has the Node offer its GPUs, as a device plugin would. */
  public void offerGpus() {
    String amounts = "{nvidia.com/gpu: " + Hardware.GPUS + ", cpu: 32, memory: 256Gi, pods: 110}";
    cluster.api.mergePatch(
        "/api/v1/nodes/" + Hardware.NODE + "/status",
        "status: {capacity: " + amounts + ", allocatable: " + amounts + "}");
  }

  /** The Ready pod whose name starts so. It waits for one. */
  public <T extends SimulatedPod> T pod(String namePrefix, Class<T> type) {
    Supplier<Optional<SimulatedPod>> find =
        () ->
            pods.getStore().list().stream()
                .filter(
                    pod -> pod.getMetadata().getName().startsWith(namePrefix) && Pods.isReady(pod))
                .flatMap(pod -> Stream.ofNullable(running.get(pod.getMetadata().getUid())))
                .findFirst();
    Wait.until("pod " + namePrefix, () -> find.get().isPresent());
    return type.cast(find.get().orElseThrow());
  }

  public GpumonPod agent() {
    return pod("gpumon-agent", GpumonPod.class);
  }

  public GpumonPod operator() {
    return pod("gpumon-operator", GpumonPod.class);
  }

  public SimulatedExporter exporter() {
    return pod("nvidia-dcgm-exporter", SimulatedExporter.class);
  }

  private void sync() {
    if (paused) {
      return;
    }
    List<Pod> all = pods.getStore().list();
    Set<String> uids = all.stream().map(pod -> pod.getMetadata().getUid()).collect(toSet());
    running.keySet().stream().filter(uid -> !uids.contains(uid)).forEach(this::stop);
    for (Pod pod : all) {
      try {
        sync(pod);
      } catch (KubernetesClientException | IllegalStateException e) {
        // The cache is behind, or the API server is away; the next pass tries again.
      }
    }
  }

  private void sync(Pod pod) {
    String uid = pod.getMetadata().getUid();
    if (heldNodes.contains(requireNonNullElse(pod.getSpec().getNodeName(), ""))) {
      return;
    }
    if (pod.getMetadata().getDeletionTimestamp() != null) {
      stop(uid);
      client.resource(pod).withGracePeriod(0).delete();
    } else if (pod.getSpec().getNodeName() == null) {
      // A DaemonSet's pod for another node is left waiting, like one whose node is down.
      String affinity =
          pod.getSpec().getAffinity() == null
              ? '"' + Hardware.NODE + '"'
              : Kube.SERIALIZATION.asJson(pod.getSpec().getAffinity());
      for (String name :
          names.stream().filter(each -> affinity.contains('"' + each + '"')).toList()) {
        client
            .bindings()
            .inNamespace(pod.getMetadata().getNamespace())
            .resource(
                new BindingBuilder()
                    .withNewMetadata()
                    .withName(pod.getMetadata().getName())
                    .endMetadata()
                    .withNewTarget()
                    .withKind("Node")
                    .withName(name)
                    .endTarget()
                    .build())
            .create();
      }
    } else {
      report(pod, running.computeIfAbsent(uid, key -> start(pod)));
    }
  }

  private SimulatedPod start(Pod pod) {
    String image = pod.getSpec().getContainers().get(0).getImage();
    if (image.startsWith(Chart.REPOSITORY + ":")) {
      return new GpumonPod(cluster, pod, host, timings);
    }
    return image.contains("dcgm-exporter")
        ? new SimulatedExporter(client, pod, this)
        : new WorkloadPod(pod, host, podResources.admit(pod));
  }

  private void stop(String uid) {
    Optional.ofNullable(running.remove(uid)).ifPresent(SimulatedPod::stop);
    podResources.release(uid);
  }

  private void report(Pod pod, SimulatedPod running) {
    State state = running.check();
    String phase =
        state == State.SUCCEEDED ? "Succeeded" : state == State.FAILED ? "Failed" : "Running";
    boolean ready = state == State.READY;
    if (phase.equals(pod.getStatus().getPhase())
        && ready == Pods.isReady(pod)
        && pod.getStatus().getContainerStatuses().get(0).getRestartCount() == running.restarts()) {
      return;
    }
    String now = Timestamps.format(Instant.now());
    String earlier = Timestamps.format(Instant.now().minus(headStart));
    String started = requireNonNullElse(pod.getStatus().getStartTime(), earlier);
    // As from a kubelet: the condition's time moves only when its status does.
    String since =
        pod.getStatus().getConditions().stream()
            .filter(condition -> condition.getType().equals("Ready"))
            .findFirst()
            .map(
                before ->
                    ready == Pods.isReady(pod)
                        ? before.getLastTransitionTime()
                        : ready ? earlier : now)
            .orElse(started);
    var status =
        new PodStatusBuilder()
            .withPhase(phase)
            .withQosClass(pod.getStatus().getQosClass())
            .withStartTime(started)
            .withPodIP(running.ip().isEmpty() ? null : running.ip())
            .addNewCondition()
            .withType("Ready")
            .withStatus(ready ? "True" : "False")
            .withLastTransitionTime(since)
            .endCondition();
    pod.getSpec()
        .getContainers()
        .forEach(
            container ->
                status.addToContainerStatuses(
                    new ContainerStatusBuilder()
                        .withName(container.getName())
                        .withImage(container.getImage())
                        .withContainerID(
                            "containerd://" + SimulatedPod.containerId(pod, container.getName()))
                        .withReady(ready)
                        .withRestartCount(running.restarts())
                        .withState(
                            state == State.CRASHING
                                ? new ContainerStateBuilder()
                                    .withNewWaiting(null, "CrashLoopBackOff")
                                    .build()
                                : new ContainerStateBuilder().withNewRunning().endRunning().build())
                        .withLastState(
                            running.restarts() == 0
                                ? null
                                : new ContainerStateBuilder()
                                    .withNewTerminated()
                                    .withExitCode(1)
                                    .withReason("Error")
                                    .withStartedAt(now)
                                    .withFinishedAt(now)
                                    .endTerminated()
                                    .build())
                        .build()));
    client.resource(new PodBuilder(pod).withStatus(status.build()).build()).updateStatus();
  }

  @Override
  public void close() {
    loop.shutdown();
    Wait.until("the simulated kubelet to stop", loop::isTerminated);
    pods.close();
    running.values().forEach(SimulatedPod::kill);
    podResources.close();
  }
}
