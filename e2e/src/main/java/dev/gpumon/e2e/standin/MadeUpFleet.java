package dev.gpumon.e2e.standin;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.GpuNodeReport;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Build;
import dev.gpumon.base.http.WebServer;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.verdict.Reason;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.ByteArrayInputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Nodes with their agent and exporter pods and reports, as objects in a real API server. Nothing
 * runs on them, and one server gives all their live figures. Each GPU has a pod of its own.
 */
public final class MadeUpFleet {
  public static final int TEAMS = 200;
  public static final String MODEL = "NVIDIA H100 80GB HBM3";

  private static final Map<String, Quantity> AMOUNTS =
      Map.of(
          "nvidia.com/gpu",
          new Quantity("8"),
          "cpu",
          new Quantity("128"),
          "memory",
          new Quantity("1Ti"),
          "pods",
          new Quantity("110"));

  private final KubernetesClient client;
  private final PodNetwork network;
  private final WebServer agents;

  private final Map<Integer, Integer> podsStarted = new ConcurrentHashMap<>();
  private final Map<String, PodTemplateSpec> templates = new HashMap<>();
  private final String configMap;
  private int size;

  public MadeUpFleet(ControlPlane cluster) {
    this.client = cluster.client;
    this.network = cluster.podNetwork;
    agents =
        cluster.own(
            new WebServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                Map.of(
                    LiveFigures.HOLDERS,
                    exchange -> {
                      int number =
                          Integer.parseInt(
                              exchange
                                  .getRequestHeaders()
                                  .getFirst("X-Forwarded-Uri")
                                  .replaceFirst(".*agent-node-([0-9]+).*", "$1"));
                      WebServer.send(
                          exchange,
                          200,
                          "application/json",
                          new ByteArrayInputStream(
                              Documents.JSON.writeValueAsBytes(
                                  holders(number).stream()
                                      .map(
                                          holder ->
                                              new LiveFigures.HolderUse(
                                                  holder.key(), 0.97, 71L << 30))
                                      .toList())));
                    })));
    each(
        0,
        TEAMS,
        team ->
            client
                .resource(
                    new NamespaceBuilder()
                        .withNewMetadata()
                        .withName("team-" + team)
                        .endMetadata()
                        .build())
                .create());
    Map.of(
            "agent-",
            client.apps().daemonSets().inNamespace(Chart.NAMESPACE).withName(Names.AGENT),
            "exporter-",
            client
                .apps()
                .daemonSets()
                .inNamespace(GpuOperatorStandIn.NAMESPACE)
                .withName(ExporterPod.NAME))
        .forEach(
            (prefix, set) ->
                Optional.ofNullable(set.get())
                    .ifPresent(found -> templates.put(prefix, found.getSpec().getTemplate())));
    configMap =
        Optional.ofNullable(templates.get("exporter-"))
            .map(exporter -> exporter.getSpec().getVolumes().get(0).getConfigMap().getName())
            .orElse("");
  }

  /** One node in twenty has findings. */
  public void growTo(int nodes) {
    each(size, nodes, this::add);
    size = nodes;
  }

  /** Every node reports as many findings as a report holds. */
  public void storm() {
    each(0, size, number -> report(number, NodeStatus.MAX_PROCESSES));
  }

  /** The GPU of each of these nodes falls off the bus, or with false is repaired. */
  public void setBroken(int from, int to, boolean broken) {
    each(
        from,
        to,
        number ->
            report(
                number,
                0,
                broken
                    ? List.of(
                        new GpuFault(
                            "fault-" + number,
                            "Xid",
                            79,
                            "Reboot",
                            null,
                            0,
                            "0000:1a:00.0",
                            "GPU 0 fell off the bus (XID 79). Reboot the node.",
                            "2026-01-01T00:00:00Z",
                            "",
                            List.of()))
                    : List.of()));
  }

  /** A new pod, of the next namespace, gets this node's first GPU. */
  public void startPod(int number) {
    podsStarted.merge(number, 1, Integer::sum);
    report(number, number % 20 == 0 ? 1 : 0);
  }

  private List<GpuHolder> holders(int number) {
    return IntStream.range(0, 8)
        .mapToObj(
            gpu -> {
              int turn = gpu == 0 ? podsStarted.getOrDefault(number, 0) : 0;
              return new GpuHolder(
                  "GPU-" + new UUID(number, gpu),
                  gpu,
                  null,
                  MODEL,
                  "team-" + (number + turn) % TEAMS,
                  "train-%d-%d-%d".formatted(number, gpu, turn),
                  new UUID(number, gpu + 8L * turn).toString(),
                  "Job/train-" + number % 2000,
                  1,
                  80L << 30,
                  Instant.parse("2026-01-01T00:00:00Z").plusSeconds(number).toString(),
                  null,
                  true,
                  0);
            })
        .toList();
  }

  public void report(int number, int findings) {
    report(number, findings, List.of());
  }

  private void report(int number, int findings, List<GpuFault> faults) {
    String node = "node-" + number;
    List<NodeStatus.GpuSummary> gpus =
        IntStream.range(0, 8)
            .mapToObj(
                gpu ->
                    new NodeStatus.GpuSummary(
                        gpu,
                        "GPU-" + new UUID(number, gpu),
                        MODEL,
                        "580.1",
                        80L << 30,
                        "Exclusive",
                        /* serial= */ null,
                        /* partNumber= */ null,
                        /* vbios= */ null,
                        /* sramThresholdExceeded= */ null,
                        /* gpm= */ null))
            .toList();
    Reason reason = Reason.VISIBLE_DEVICES_ENV;
    var report = new GpuNodeReport();
    report.setMetadata(new ObjectMetaBuilder().withName(node).build());
    report.setStatus(
        new NodeStatus(
            "agent-" + node,
            NodeStatus.Coverage.FULL,
            List.of(),
            8,
            "Exclusive",
            gpus,
            findings,
            IntStream.range(0, findings)
                .mapToObj(
                    i ->
                        new IllegalProcess(
                            (10_000 + i) + "-" + number + "-" + gpus.get(i % 8).uuid(),
                            10_000 + i,
                            "python",
                            gpus.get(i % 8).uuid(),
                            i % 8,
                            null,
                            "Job default/train-" + number,
                            "default",
                            "train-" + number + "-" + i / 4,
                            new UUID(i / 4, number).toString(),
                            "main",
                            reason.id(),
                            "has no GPU limit, and names devices in NVIDIA_VISIBLE_DEVICES",
                            reason.fix(),
                            null,
                            "2026-01-01T00:00:00Z",
                            null))
                .toList(),
            List.of(),
            Stream.of(HealthSpec.Check.values())
                .map(
                    check ->
                        new CheckResult(
                            check.name(),
                            CheckResult.Result.PASS,
                            "nothing is wrong with any of the 8 GPUs"))
                .toList(),
            null,
            new ExporterScrape(
                "exporter-" + node,
                ExporterScrape.Result.SERVING,
                "the exporter serves this node's GPUs",
                new ExporterScrape.Served(configMap, "2026-01-01T00:00:00Z")),
            faults,
            HardwareHistory.NONE,
            holders(number),
            Map.of(),
            faults.isEmpty() ? "pass" : "fail",
            new VisibleDevicesExposure(
                VisibleDevicesExposure.Level.Never,
                "/etc/containerd/config.toml",
                "containerd has no runtime or hook of NVIDIA's."),
            Build.VERSION));
    client.resource(report).subresource("status").patch(ApiWrites.apply("agent", true));
  }

  private void add(int number) {
    String node = "node-" + number;
    Map<String, String> labels =
        new TreeMap<>(
            Map.of(
                "nvidia.com/gpu.present",
                "true",
                "nvidia.com/gpu.count",
                "8",
                "nvidia.com/gpu.product",
                MODEL.replace(' ', '-'),
                "kubernetes.io/hostname",
                node));
    IntStream.range(0, 80)
        .forEach(label -> labels.put("feature.node.kubernetes.io/feature-" + label, "true"));
    client
        .resource(
            new NodeBuilder()
                .withNewMetadata()
                .withName(node)
                .withLabels(labels)
                .endMetadata()
                .withNewStatus()
                .withCapacity(AMOUNTS)
                .withAllocatable(AMOUNTS)
                .addNewCondition()
                .withType("Ready")
                .withStatus("True")
                .endCondition()
                .endStatus()
                .build())
        .create();
    String address = network.addressFor(agents.port());

    templates.forEach(
        (prefix, template) -> {
          Pod pod =
              client
                  .resource(
                      new PodBuilder()
                          .withNewMetadata()
                          .withNamespace(
                              prefix.equals("agent-")
                                  ? Chart.NAMESPACE
                                  : GpuOperatorStandIn.NAMESPACE)
                          .withName(prefix + node)
                          .withLabels(template.getMetadata().getLabels())
                          .endMetadata()
                          .withNewSpecLike(template.getSpec())
                          .withNodeName(node)
                          .endSpec()
                          .build())
                  .create();
          client
              .resource(
                  new PodBuilder(pod)
                      .editStatus()
                      .withPhase("Running")
                      .withPodIP(address)
                      .addNewCondition()
                      .withType("Ready")
                      .withStatus("True")
                      .withLastTransitionTime("2026-01-01T00:00:00Z")
                      .endCondition()
                      .endStatus()
                      .build())
              .updateStatus();
        });
    var report = new GpuNodeReport();
    report.setMetadata(new ObjectMetaBuilder().withName(node).build());
    client.resource(report).create();
    report(number, number % 20 == 0 ? 1 : 0);
  }

  private static void each(int from, int to, IntConsumer action) {
    ExecutorService workers = Executors.newFixedThreadPool(6);
    try {
      IntStream.range(from, to)
          .mapToObj(number -> CompletableFuture.runAsync(() -> action.accept(number), workers))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      workers.shutdownNow();
    }
  }
}
