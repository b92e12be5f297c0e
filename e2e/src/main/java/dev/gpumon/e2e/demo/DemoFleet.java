package dev.gpumon.e2e.demo;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.jobreport.GpuJobReport;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.MadeUpIncident;
import dev.gpumon.e2e.standin.SimulatedNode;
import dev.gpumon.e2e.standin.WorkloadPod;
import dev.gpumon.fleet.StoredCard;
import dev.gpumon.ledger.NamespaceFacts;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * The cluster of e2e/demo and of the manual's samples: twelve nodes, with a past that reaches back
 * over a month.
 *
 * <p>The API server, Helm and the operator are real. One node is simulated, and runs the real agent
 * on a stand-in driver. The other eleven are made up.
 */
public final class DemoFleet {
  private static final Path VALUES =
      Path.of("e2e/src/main/resources/dev/gpumon/e2e/demo/values.yaml");

  /** A user who may view the teams' namespaces, and nothing else. */
  static final String TENANT = "researcher";

  private static final Map<String, String> TEAMS =
      Map.of(
          "llm",
          "llm",
          "vision",
          "vision",
          "speech",
          "speech",
          "serving",
          "platform",
          Workload.NAMESPACE,
          "llm");

  final SimulatedNode simulated;
  private final ControlPlane cluster;
  private final Schedule schedule = new Schedule(Instant.now().truncatedTo(ChronoUnit.SECONDS));
  private final DemoObjects objects;
  private final DemoLedger ledger;
  private final Map<String, DemoNode> nodes = new TreeMap<>();
  private final long reportedJobs;

  /** Makes the fleet and its past. gpumon is not installed yet. */
  public DemoFleet(ControlPlane cluster) {
    this.cluster = cluster;
    simulated = cluster.own(new SimulatedNode(cluster));
    simulated.timings.putAll(
        Map.of(
            "jobReportDelay",
            Duration.ofSeconds(4),
            "ledgerPausePerNode",
            Duration.ofMillis(300),
            "clusterCheckInterval",
            Duration.ofSeconds(5)));
    cluster.own(new GpuOperatorStandIn(cluster));
    cluster.crds.installOurs();
    objects = new DemoObjects(cluster, schedule.begin);
    AgentConfig config = AgentConfig.of(GpuMonitoring.of(spec()));
    ledger =
        new DemoLedger(new StoredLedger(cluster.client), schedule, config.usage(), addNamespaces());
    addNode(Hardware.NODE, NodeType.A100, config);
    IntStream.rangeClosed(1, 9).forEach(number -> addNode("h100-" + number, NodeType.H100, config));
    IntStream.rangeClosed(1, 2).forEach(number -> addNode("l40s-" + number, NodeType.L40S, config));
    nodes.values().parallelStream().forEach(DemoNode::replay);
    reportedJobs = nodes.values().stream().flatMap(DemoNode::recentJobs).distinct().count();
    nodes.values().forEach(ledger::take);
    ledger.storePast();
    addIncidents();
    handOver();
  }

  private static GpuMonitoringSpec spec() {
    return Documents.bind(
        "the demo's values",
        Documents.read(VALUES).get(0).at("/gpuMonitoring/spec"),
        GpuMonitoringSpec.class);
  }

  private Map<String, NamespaceFacts> addNamespaces() {
    Map<String, NamespaceFacts> namespaces = new HashMap<>();
    TEAMS.forEach(
        (name, team) ->
            namespaces.put(
                name, new NamespaceFacts(objects.addNamespace(name, team), team, Map.of())));
    String system =
        cluster.api.get("/api/v1/namespaces/kube-system").json().at("/metadata/uid").asText();
    namespaces.put(
        NamespaceFacts.SYSTEM, new NamespaceFacts(system, NamespaceFacts.SYSTEM, Map.of()));
    cluster.createNamespaces(TEAMS.keySet().toArray(String[]::new));
    for (String namespace : TEAMS.keySet()) {
      cluster.api.create(
          namespace,
          "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: view},"
              + " roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view},"
              + " subjects: [{kind: User, name: "
              + TENANT
              + "}]}");
    }
    return namespaces;
  }

  private void addNode(String name, NodeType type, AgentConfig config) {
    nodes.put(name, new DemoNode(name, type, objects.addNode(name, type), schedule, config));
  }

  private DemoNode node(String name) {
    return requireNonNull(nodes.get(name));
  }

  /** The simulated node's first card has failed twice, so {@link #breakGpu} is its third time. */
  private void addIncidents() {
    addIncident(Hardware.NODE, 0, 79, schedule.now.minus(Duration.ofDays(19)), Duration.ofHours(5));
    addIncident(Hardware.NODE, 0, 48, schedule.now.minus(Duration.ofDays(8)), Duration.ofHours(2));
    addIncident(
        Schedule.FAULT_NODE, Schedule.FAULT_GPU, 79, schedule.faultTime, Schedule.FAULT_LENGTH);
  }

  private void addIncident(String node, int gpu, int xid, Instant start, Duration length) {
    Incident.Hardware card = node(node).report("").gpus().get(gpu).hardware();
    String uuid = requireNonNull(card.uuid());
    var unused =
        StoredCard.update(
            cluster.client,
            CardRecord.nameOfCard(uuid),
            uuid,
            record -> record.with(MadeUpIncident.of(node, card, xid, start, length)));
  }

  /** The real agent goes on from the simulated node's report. The other nodes stay made up. */
  private void handOver() {
    DemoKubelets.writeReport(cluster, Hardware.NODE, node(Hardware.NODE).report("earlier"));
    List<DemoNode> madeUp =
        nodes.values().stream().filter(node -> node.type != NodeType.A100).toList();
    madeUp.forEach(node -> simulated.heldNodes.add(node.name));
    for (DemoJob job : schedule.running()) {
      job.nodes().forEach(node -> objects.addPod(job, node, node(node).type));
    }
    objects.addPod(schedule.waiting, "", NodeType.H100);
    cluster.own(new DemoKubelets(cluster, madeUp));
  }

  public void install() {
    new Chart(cluster, 4)
        .helm(
            List.of(
                "install",
                "gpumon",
                "helm/gpu-monitoring",
                "--create-namespace",
                "--wait",
                "--values=" + VALUES));
    awaitResource("condition=ExporterRolledOut");
    awaitResource("condition=FullCoverage");
  }

  /** One pod asks for its GPU, and six processes take one without asking. */
  public void startOffenders() {
    simulated.host.run(0, "train.py", FakeHost.LOGIN);
    simulated.host.run(1, "ollama", FakeHost.DOCKER);
    // One by one, so that their processes are always listed in the same order.
    for (Pod pod : Workload.cast()) {
      Workload.start(cluster, List.of(pod));
      var unused = simulated.pod(pod.getMetadata().getName(), WorkloadPod.class);
    }
    awaitResource("jsonpath={.status.illegalProcesses}=6");
  }

  /** Waits until the operator has made the jobs' reports, and then closes the days before today. */
  public void settlePast() {
    Wait.until(
        "the jobs' reports",
        () -> cluster.api.names(ApiPaths.of(GpuJobReport.class, null)).size() >= reportedJobs);
    ledger.closeRecentDays();
    Wait.until(
        "the tenants' explanations",
        () ->
            cluster
                .api
                .get(ApiPaths.of(GpuNamespaceReport.class, schedule.waiting.namespace()))
                .body()
                .contains("would fit"));
  }

  /** Logs XID 79 for the card that has failed twice, and waits until it is a repeat offender. */
  public void breakGpu() {
    simulated.host.logKernel("NVRM: Xid (PCI:0000:1a:00): 79, GPU has fallen off the bus.");
    Wait.until(
        "the cordon",
        () -> {
          String node = cluster.api.get("/api/v1/nodes/" + Hardware.NODE).body();
          return node.contains("NeedsInspect") && node.contains("\"unschedulable\":true");
        });
  }

  private void awaitResource(String state) {
    cluster.kubectl("wait", "gpumonitoring/cluster", "--for=" + state, "--timeout=2m");
  }
}
