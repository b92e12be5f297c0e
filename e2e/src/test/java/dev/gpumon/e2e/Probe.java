package dev.gpumon.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.nodereport.GpuNodeReport;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.app.cli.Main;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.e2e.harness.AuditLog;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/**
 * The questions that tests ask of a cluster, and the waits for their answers. Both the
 * control-plane tier and the node tier use it.
 */
record Probe(ControlPlane cluster) {
  static final String[] FAST = {
    "gpuMonitoring.spec.agent.interval=1s", "gpuMonitoring.spec.illegalProcesses.gracePeriod=2s"
  };

  static final Duration TIMEOUT = Duration.ofSeconds(Long.getLong("timeout", 120));

  private static final String RESOURCE = "/apis/gpumon.dev/v1alpha1/gpumonitorings/cluster";

  static void eventually(ThrowingRunnable assertion) {
    Awaitility.await()
        .atMost(TIMEOUT)
        .pollDelay(Duration.ZERO)
        // Several classes run at once, so a long wait polls less often.
        .pollInterval((count, last) -> Duration.ofMillis(Math.min(1000, 40L * count)))
        .ignoreExceptions()
        .untilAsserted(assertion);
  }

  /** It must hold all the time, from now. */
  static void throughout(int seconds, ThrowingRunnable assertion) {
    Awaitility.await()
        .failFast(assertion)
        .during(Duration.ofSeconds(seconds))
        .atMost(Duration.ofSeconds(seconds + 60L))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(500))
        .until(() -> true);
  }

  GpuMonitoringStatus status() {
    return StoredGpuMonitoring.read(cluster.client).orElseThrow().status();
  }

  NodeStatus report() {
    return cluster
        .client
        .resources(GpuNodeReport.class)
        .withName(Hardware.NODE)
        .require()
        .getStatus();
  }

  /** Each finding as "reason owner". */
  List<String> findings() {
    return report().illegalProcesses().stream()
        .map(process -> process.reason() + " " + process.owner())
        .toList();
  }

  Condition condition(String type) {
    return Statuses.find(status(), type)
        .orElseThrow(() -> new AssertionError("no condition " + type + " in " + status()));
  }

  /** {@code expected} is like "True Applied". */
  void awaitCondition(String type, String expected) {
    eventually(
        () -> {
          StoredGpuMonitoring resource = StoredGpuMonitoring.read(cluster.client).orElseThrow();
          assertThat(resource.status().observedGeneration()).isEqualTo(resource.generation());
          Optional<Condition> found = Statuses.find(resource.status(), type);
          assertThat(found.map(each -> each.getStatus() + " " + each.getReason()))
              .as("%s: %s", type, found.map(Condition::getMessage))
              .contains(expected);
        });
  }

  void awaitPhase(String phase) {
    eventually(() -> assertThat(status().exporter().phase()).as("%s", status()).isEqualTo(phase));
  }

  /** Replaces the spec with this YAML, and waits for the operator to have seen it. */
  void spec(String yaml) {
    cluster.api.jsonPatch(RESOURCE, "[{op: add, path: /spec, value: " + yaml + "}]");
    eventually(
        () -> {
          StoredGpuMonitoring resource = StoredGpuMonitoring.read(cluster.client).orElseThrow();
          assertThat(resource.status().observedGeneration()).isEqualTo(resource.generation());
        });
  }

  /** Deletes the resource, if there is one, and waits until the operator has let it go. */
  void deleteResource() {
    cluster.client.resources(GpuMonitoring.class).withName(Names.RESOURCE).delete();
    eventually(() -> assertThat(cluster.api.get(RESOURCE).code()).isEqualTo(404));
  }

  /** The names of the ConfigMaps in our namespace. */
  List<String> configMaps() {
    return cluster.api.names("/api/v1/namespaces/" + Chart.NAMESPACE + "/configmaps");
  }

  List<Event> events(String reason) {
    return cluster
        .client
        .v1()
        .events()
        .inAnyNamespace()
        .withField("reason", reason)
        .list()
        .getItems();
  }

  List<String> metricsConfigMaps() {
    return cluster
        .client
        .configMaps()
        .inAnyNamespace()
        .withLabel(Names.COMPONENT_LABEL, "metrics")
        .list()
        .getItems()
        .stream()
        .map(map -> map.getMetadata().getName())
        .toList();
  }

  List<String> writes() {
    return cluster.audit.writes();
  }

  /** The Node's condition GpuHealthy and its cordon, like "False NeedsReboot cordoned". */
  String marks(String node) {
    Node found = cluster.client.nodes().withName(node).require();
    String condition =
        found.getStatus().getConditions().stream()
            .filter(each -> each.getType().equals(NodeMarks.CONDITION))
            .map(each -> each.getStatus() + " " + each.getReason())
            .findFirst()
            .orElse("");
    boolean cordoned = Boolean.TRUE.equals(found.getSpec().getUnschedulable());
    return (condition + (cordoned ? " cordoned" : "")).strip();
  }

  void awaitMarks(String expected) {
    eventually(() -> assertThat(marks(Hardware.NODE)).isEqualTo(expected));
  }

  /** Runs a command in this JVM, as the cluster's administrator. */
  Programs.Result gpumon(String... arguments) {
    var out = new StringWriter();
    var err = new StringWriter();
    int code =
        Main.run(
            new PrintWriter(out), new PrintWriter(err), cluster.kubeconfig, List.of(arguments));
    return new Programs.Result(code, out.toString(), err.toString());
  }

  /** Runs a command from the built jar. It costs over a second of CPU more than {@link #gpumon}. */
  Programs.Result gpumonJar(String... arguments) {
    return cluster.programs.attempt(Programs.gpumon(List.of(arguments)), "");
  }

  /** Requests of ours that RBAC refused. */
  List<String> refusals() {
    return cluster.audit.requests().stream()
        .map(AuditLog.Request::responseStatus)
        .filter(status -> status != null && status.code() == 403)
        .map(AuditLog.Status::message)
        .distinct()
        .toList();
  }

  /** Allows the operator another try. */
  void retry() {
    cluster.api.mergePatch(
        RESOURCE, "metadata: {annotations: {%s: '%s'}}".formatted(Names.RETRY, UUID.randomUUID()));
  }

  /** How often the operator has written to NVIDIA's resource. */
  long policyWrites() {
    return writes().stream().filter(write -> write.contains("/nvidia.com/")).count();
  }

  /** Creates the resource with this spec.exporter, and no agents, which take long to start. */
  void create(String exporter) {
    cluster.apply(
        "test",
        "apiVersion: gpumon.dev/v1alpha1\nkind: GpuMonitoring\nmetadata: {name: cluster}\nspec: "
            + withoutAgents(exporter));
  }

  void exporter(String yaml) {
    spec(withoutAgents(yaml));
  }

  private static String withoutAgents(String exporter) {
    return "{agent: {nodeSelector: {nowhere: 'true'}}, dashboards: {enabled: false}, exporter: "
        + exporter
        + "}";
  }

  /** The token that the agents ask a scraper for. */
  String token() {
    return new String(
        Base64.getDecoder()
            .decode(
                cluster
                    .client
                    .secrets()
                    .inNamespace(Chart.NAMESPACE)
                    .withName(MetricsToken.SECRET)
                    .require()
                    .getData()
                    .get(MetricsToken.KEY)),
        UTF_8);
  }

  /** Writes a Secret in our namespace. */
  void secret(String name, Map<String, String> values) {
    cluster
        .client
        .resource(
            new SecretBuilder()
                .withNewMetadata()
                .withNamespace(Chart.NAMESPACE)
                .withName(name)
                .endMetadata()
                .withStringData(values)
                .build())
        .createOr(NonDeletingOperation::update);
  }
}
