package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What our pods and accounts may do, as a real API server judges it. Nothing runs. */
class SecurityTest extends OnControlPlane {
  private static final String AGENT = "system:serviceaccount:gpumon:gpumon-agent";
  private static final String OPERATOR = "system:serviceaccount:gpumon:gpumon-operator";

  private List<JsonNode> chart;

  @BeforeAll
  void applyTheChart() {

    cluster.crds.installOurs();
    cluster.createNamespaces("default", "gpumon", "gpu-operator", "restricted");
    cluster.kubectl(
        "label", "namespace", "restricted", "pod-security.kubernetes.io/enforce=restricted");
    String manifests =
        cluster.programs.run(
            Programs.tool("helm4"),
            "template",
            "gpumon",
            "helm/gpu-monitoring",
            "--namespace=gpumon",
            "--kube-version=1.34.0",
            "--set=nodeActions=Cordon,gpuMonitoring.create=false,networkPolicy.enabled=true,imagePullSecrets[0].name=mine,admissionPolicies.exporterNamespaces={gpu-operator}");
    cluster.apply("test", manifests);
    chart = Documents.objects(Disk.write(cluster.dir.resolve("chart.yaml"), manifests));
    Stream.of("view", "edit", "usage")
        .forEach(
            role ->
                cluster.kubectl(
                    "create",
                    "clusterrolebinding",
                    "may-" + role,
                    "--clusterrole=gpumon-" + role,
                    "--user=" + role));
  }

  @Test
  void anAgentMayWriteOnlyItsOwnReport() {
    String report = "{apiVersion: gpumon.dev/v1alpha1, kind: GpuNodeReport, metadata: {name: %s}}";
    String asA =
        "--kubeconfig="
            + Disk.write(
                cluster.dir.resolve("on-a"),
                Disk.read(cluster.kubeconfig)
                    .replace(
                        "user: {token",
                        "user: {as: 'system:serviceaccount:gpumon:gpumon-agent', as-user-extra:"
                            + " {authentication.kubernetes.io/node-name: [a]}, token"));
    eventually(
        () ->
            assertThat(create(report.formatted("b"), asA)).contains("only its own node's report"));
    assertThat(create(report.formatted("a"), asA)).isEmpty();
    assertThat(create(report.formatted("a"), "--as=" + AGENT))
        .contains("only its own node's report");

    cluster.apply("test", "---\n" + report.formatted("b"));
    String clean =
        cluster.kubectl("get", "gpunodereport", "b", "-o=yaml")
            + "status: {agentPod: x, coverage: Full, blindSpots: [], gpuCount: 0, gpus: [],"
            + " illegalProcesses: [], endedProcesses: []}";
    assertThat(
            cluster
                .tryKubectl(
                    Kube.SERIALIZATION.unmarshal(clean, JsonNode.class).toString(),
                    "replace",
                    "--raw=/apis/gpumon.dev/v1alpha1/gpunodereports/b/status",
                    "-f",
                    "-",
                    asA)
                .err())
        .contains("only its own node's report");
  }

  @Test
  void anAgentMayWriteOnlyItsOwnUsage() {
    String usage =
        "{apiVersion: gpumon.dev/v1alpha1, kind: GpuNodeUsage, metadata: {name: %s.1}, spec:"
            + " {version: 1, node: a, gpus: 1, days: []}}";
    String asA =
        "--kubeconfig="
            + Disk.write(
                cluster.dir.resolve("uid-a"),
                Disk.read(cluster.kubeconfig)
                    .replace(
                        "user: {token",
                        "user: {as: 'system:serviceaccount:gpumon:gpumon-agent', as-user-extra:"
                            + " {authentication.kubernetes.io/node-uid: [uid-a]}, token"));
    eventually(
        () ->
            assertThat(create(usage.formatted("uid-b"), asA))
                .contains("only its own node's usage"));
    assertThat(create(usage.formatted("uid-a"), asA)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "gpumon, gpumon-anything, ''",
    "gpu-operator, gpumon-dcgm-metrics-0123456789, ''",
    "gpumon, other, only gpumon-* ConfigMaps",
    "kube-system, coredns, only gpumon-* ConfigMaps",
    "gpu-operator, gpumon-anything, only gpumon-* ConfigMaps",
    "kube-system, gpumon-dcgm-metrics, exporterNamespaces"
  })
  void theOperatorMayWriteOnlyItsOwnConfigMaps(String namespace, String name, String expected) {
    eventually(
        () ->
            assertThat(
                    cluster
                        .api
                        .as(OPERATOR)
                        .dryRunCreate(
                            namespace,
                            "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}")
                        .error())
                .contains(expected)
                .matches(error -> error.isEmpty() == expected.isEmpty()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /       | {spec: {unschedulable: true}, metadata: {annotations: {gpumon.dev/cordoned-for: a}}} | true
          /status | {status: {conditions: [{type: GpuHealthy, status: 'False'}]}}                        | true
          /status | {status: {conditions: [{type: GpuDegraded, status: 'True'}]}}                        | true
          /       | {spec: {taints: [{key: a, effect: NoExecute}]}}                                      | false
          /       | {metadata: {labels: {kept: null}}}                                                   | false
          /       | {metadata: {annotations: {other: a}}}                                                | false
          /       | {metadata: {finalizers: [example.com/hold]}}                                         | false
          /status | {metadata: {labels: {new: a}}}                                                       | false
          /status | {status: {capacity: {nvidia.com/gpu: '9'}}}                                          | false
          /status | {status: {conditions: [{type: Ready, status: 'False'}]}}                             | false
          """)
  void theOperatorMayChangeOnlyItsOwnPartOfANode(String part, String patch, boolean allowed) {
    cluster.apply(
        "test", "{apiVersion: v1, kind: Node, metadata: {name: fenced, labels: {kept: a}}}");
    var node =
        cluster
            .client
            .newClient(new RequestConfigBuilder().withImpersonateUsername(OPERATOR).build())
            .adapt(KubernetesClient.class)
            .resource(cluster.client.nodes().withName("fenced").require());
    ThrowingCallable write =
        () ->
            (part.equals("/") ? node : node.subresource("status"))
                .patch(
                    new PatchContext.Builder()
                        .withPatchType(PatchType.STRATEGIC_MERGE)
                        .withDryRun(List.of("All"))
                        .build(),
                    Kube.SERIALIZATION.unmarshal("---\n" + patch, JsonNode.class).toString());
    eventually(
        () ->
            assertThat(String.valueOf(catchThrowable(write)))
                .matches(allowed ? "null" : "(?s).*may change only a Node's.*"));
  }

  @Test
  void theOperatorMayDeleteOnlyTheExportersPods() {
    eventually(() -> cluster.kubectl("run", "training", "--image=none"));
    eventually(
        () ->
            assertThat(
                    cluster
                        .tryKubectl(
                            "", "delete", "pod", "training", "--dry-run=server", "--as=" + OPERATOR)
                        .err())
                .contains("only the exporter's pods"));
  }

  @ParameterizedTest
  @CsvSource({
    "view, list, gpunodereports, yes",
    "view, patch, gpumonitorings, no",
    "edit, patch, gpumonitorings, yes",
    "edit, delete, gpunodereports, no",
    "edit, get, secrets, no",
    "view, list, pods, no",
    "edit, list, pods, no",
    "usage, list, gpuusages, yes",
    "usage, list, gpunodereports, no"
  })
  void peopleGetWhatTheirRoleSays(String user, String verb, String resource, String answer) {
    assertThat(
            cluster.tryKubectl("", "auth", "can-i", verb, resource, "--as=" + user).out().strip())
        .isEqualTo(answer);
  }

  @Test
  void theChartsPodsAreRestrictedAndUseThePullSecret() {
    assertThat(pods(chart))
        .hasSize(2)
        .allSatisfy(
            (name, pod) -> {
              assertThat(pod.at("/imagePullSecrets/0/name").asText()).isEqualTo("mine");
              eventually(() -> assertThat(admit(pod)).isEmpty());
            });
  }

  @ParameterizedTest
  @CsvSource({
    "forward-to-prometheus, gpumon-forwarder",
    "forward-with-unified-agent, gpumon-forwarder",
    "slurm, gpumon-slurm"
  })
  void theForwarderAndCollectorAreRestrictedButForTheBuffer(String sample, String name) {
    eventually(
        () -> assertThat(admit(rendered(sample, "--buffer-host-path=").get(name))).isEmpty());
    assertThat(admit(rendered(sample, "--buffer-host-path=/var/tmp").get(name)))
        .matches(
            sample.equals("slurm")
                ? ""
                : "(?s).*\"restricted:latest\": restricted volume types \\(volume \"buffer\""
                    + " [^()]*\\), runAsNonRoot != true \\(container \"make-buffer\" [^()]*\\),"
                    + " runAsUser=0 \\(container \"make-buffer\" [^()]*\\)\\s*");
  }

  private Map<String, JsonNode> rendered(String sample, String... options) {
    return pods(
        Documents.objects(
            Disk.write(
                cluster.dir.resolve("rendered.yaml"),
                probe
                    .gpumon(
                        Programs.concat(
                                List.of("render", "-f", "config/samples/" + sample + ".yaml"),
                                List.of(options))
                            .toArray(String[]::new))
                    .out())));
  }

  private static Map<String, JsonNode> pods(List<JsonNode> objects) {
    return objects.stream()
        .filter(object -> object.at("/spec/template").isObject())
        .collect(
            toMap(
                object -> object.at("/metadata/name").asText(),
                object -> object.at("/spec/template/spec")));
  }

  private String admit(JsonNode pod) {
    return cluster
        .api
        .dryRunCreate(
            "restricted",
            "{apiVersion: v1, kind: Pod, metadata: {name: trial}, spec: "
                + pod.<ObjectNode>deepCopy().without("serviceAccountName")
                + "}")
        .error();
  }

  /** The server's error, if there is one. */
  private String create(String yaml, String option) {
    return cluster
        .tryKubectl(
            "---\n" + yaml, "create", "--dry-run=server", "--validate=false", "-f", "-", option)
        .err();
  }

  @Test
  void onOpenShiftOnlyTheAgentMayBePrivilegedAndNoOtherPodPinsItsUser() {
    String manifests =
        cluster.programs.run(
            Programs.tool("helm4"),
            "template",
            "gpumon",
            "helm/gpu-monitoring",
            "--namespace=gpumon",
            "--api-versions=security.openshift.io/v1",
            "--show-only=templates/agent-rbac.yaml");

    String privileged =
        "{namespace: gpumon, verb: use, group: security.openshift.io, resource:"
            + " securitycontextconstraints, name: privileged}";
    assertThat(cluster.api.as(AGENT).allows(privileged)).isFalse();
    cluster.apply("test", manifests);
    eventually(() -> assertThat(cluster.api.as(AGENT).allows(privileged)).isTrue());
    assertThat(cluster.api.as(OPERATOR).allows(privileged)).isFalse();

    assertThat(
            cluster.programs.run(
                Programs.tool("helm4"),
                "template",
                "helm/gpu-monitoring",
                "--api-versions=security.openshift.io/v1"))
        .contains("- --assigned-user\n", "- --buffer-host-path=\n")
        .doesNotContain("runAsUser");
    for (String sample : List.of("slurm", "forward-to-prometheus", "forward-with-unified-agent")) {
      Map<String, JsonNode> pods = rendered(sample, "--assigned-user", "--buffer-host-path=");
      pods.remove("gpumon-agent");
      assertThat(pods.values())
          .singleElement()
          .asString()
          .contains("runAsNonRoot")
          .doesNotContain("runAsUser", "runAsGroup");
    }
  }
}
