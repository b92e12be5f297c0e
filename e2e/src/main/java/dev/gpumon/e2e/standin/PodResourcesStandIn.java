package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import dev.gpumon.node.kubelet.KubeletClient;
import dev.gpumon.proto.PodResourcesApi.AllocatableReply;
import dev.gpumon.proto.PodResourcesApi.ContainerEntry;
import dev.gpumon.proto.PodResourcesApi.Devices;
import dev.gpumon.proto.PodResourcesApi.ListReply;
import dev.gpumon.proto.PodResourcesApi.PodEntry;
import io.fabric8.kubernetes.api.model.Pod;
import io.grpc.ServerServiceDefinition;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The simulated kubelet's device manager, and its PodResources socket. */
public final class PodResourcesStandIn implements AutoCloseable {
  public static final String FOLDER = "var/lib/kubelet/pod-resources";

  private static final String RESOURCE = "nvidia.com/gpu";

  private final Path socket;
  private final List<String> offered;
  private final Map<String, PodEntry> byPodUid = new ConcurrentHashMap<>();
  private volatile List<Devices> memoryUnits = List.of();
  private @Nullable SocketServer server;

  public PodResourcesStandIn(Path hostRoot, List<String> offered) {
    this.socket = hostRoot.resolve(FOLDER).resolve("kubelet.sock");
    this.offered = offered;
    open();
  }

  public void open() {
    server =
        new SocketServer(
            socket,
            ServerServiceDefinition.builder("v1.PodResourcesLister")
                .addMethod(
                    SocketServer.unary(
                        KubeletClient.LIST,
                        call -> ListReply.newBuilder().addAllPods(byPodUid.values()).build()))
                .addMethod(
                    SocketServer.unary(
                        KubeletClient.ALLOCATABLE,
                        call ->
                            AllocatableReply.newBuilder()
                                .addAllDevices(entries(RESOURCE, offered))
                                .addAllDevices(memoryUnits)
                                .build()))
                .build());
  }

  /**
   * Plays Volcano's plugin, which offers an id for each unit of a card's memory. Half of them are
   * held.
   */
  public void shareMemory(List<String> cards, int unitsOfEach) {
    memoryUnits =
        entries(
            "volcano.sh/vgpu-memory",
            cards.stream()
                .flatMap(
                    card ->
                        IntStream.range(0, unitsOfEach).mapToObj(unit -> card + "-memory-" + unit))
                .toList());
    byPodUid.put(
        "volcano",
        PodEntry.newBuilder()
            .setNamespace("volcano")
            .setName("holder")
            .addContainers(
                ContainerEntry.newBuilder()
                    .setName("main")
                    .addAllDevices(memoryUnits.subList(0, memoryUnits.size() / 2)))
            .build());
  }

  /** The kubelet sends an entry for each id. */
  private static List<Devices> entries(String resource, List<String> ids) {
    return ids.stream()
        .map(id -> Devices.newBuilder().setResource(resource).addIds(id).build())
        .toList();
  }

  /** The id of the device that this pod's first container was given. */
  public String deviceOf(String podUid) {
    return requireNonNull(byPodUid.get(podUid)).getContainers(0).getDevices(0).getIds(0);
  }

  /**
   * Gives each container with a limit the first free device, and returns the GPU's UUID by
   * container.
   */
  Map<String, String> admit(Pod pod) {
    Deque<String> free = new ArrayDeque<>(offered);
    byPodUid
        .values()
        .forEach(
            entry ->
                entry
                    .getContainersList()
                    .forEach(
                        container ->
                            container
                                .getDevicesList()
                                .forEach(devices -> free.removeAll(devices.getIdsList()))));
    var entry =
        PodEntry.newBuilder()
            .setNamespace(pod.getMetadata().getNamespace())
            .setName(pod.getMetadata().getName());
    Map<String, String> granted = new HashMap<>();
    for (var container : pod.getSpec().getContainers()) {
      var listed = ContainerEntry.newBuilder().setName(container.getName());
      if (container.getResources().getLimits().containsKey(RESOURCE)) {
        String id = free.removeFirst();
        listed.addDevices(Devices.newBuilder().setResource(RESOURCE).addIds(id));
        granted.put(container.getName(), id.replaceFirst("::.*", ""));
      }
      entry.addContainers(listed);
    }
    byPodUid.put(pod.getMetadata().getUid(), entry.build());
    return granted;
  }

  void release(String podUid) {
    byPodUid.remove(podUid);
  }

  @Override
  public void close() {
    if (server != null) {
      server.close();
      server = null;
    }
  }
}
