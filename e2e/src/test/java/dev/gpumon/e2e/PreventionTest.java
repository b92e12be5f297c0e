package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Api;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Both policies and gpumon audit, on a real API server. No pod runs. */
class PreventionTest extends OnControlPlane {
  private static final String VARIABLE = "NVIDIA_VISIBLE_DEVICES";
  private static final String ALL = "env: [{name: " + VARIABLE + ", value: all}]";
  private static final String KAIS =
      "env: [{name: " + VARIABLE + ", valueFrom: {configMapKeyRef: {name: shared, key: gpu}}}]";
  private static final String ONE_GPU = "resources: {limits: {nvidia.com/gpu: 1}}";

  /**
   * A pod.
   *
   * @param voided whether injectVoid gives its container the variable
   */
  record Case(
      String name,
      String annotations,
      String container,
      String spec,
      boolean refused,
      boolean voided) {
    String template() {
      return "metadata: {name: %s, labels: {app: %1$s}, annotations: {%s}}, spec: {containers: [{name: main, image: cuda, %s}], %s}"
          .formatted(name, annotations, container, spec);
    }

    String pod() {
      return "---\n{apiVersion: v1, kind: Pod, " + template() + "}\n";
    }

    @Override
    public String toString() {
      return name;
    }
  }

  private static Case honest(String name, String annotations, String container) {
    return new Case(name, annotations, container, "", false, false);
  }

  private static Case dishonest(String name, String container) {
    return new Case(name, "", container, "", true, false);
  }

  private static final Case OFFENDER = dishonest("all", ALL);
  private static final Case FRACTION = honest("kai-fraction", "gpu-fraction: '0.5'", KAIS);
  private static final Case PLAIN = new Case("plain", "", "", "", false, true);

  static Stream<Case> cases() {
    return Stream.concat(
        Stream.of(
                "nvidia.com/gpu",
                "nvidia.com/gpu.shared",
                "nvidia.com/mig-1g.10gb",
                "nvidia.com/gpumem",
                "volcano.sh/vgpu-number",
                "aliyun.com/gpu-mem",
                "amd.com/gpu",
                "example.com/own-gpu")
            .flatMap(
                resource -> {
                  String name = resource.replaceAll("\\W", "-");
                  String limit = "resources: {limits: {" + resource + ": 1}}";
                  return Stream.of(
                      honest(name, "", limit), dishonest(name + "-and-all", limit + ", " + ALL));
                }),
        Stream.of(
            OFFENDER,
            FRACTION,
            PLAIN,
            new Case(
                "zero", "", "resources: {limits: {nvidia.com/gpu: 0, cpu: 1}}", "", false, true),
            new Case(
                "twice",
                "",
                "env: [{name: A, value: '1'}, {name: A, value: '2'}]",
                "",
                false,
                true),
            new Case(
                "dra",
                "",
                "resources: {claims: [{name: gpu}]}",
                "resourceClaims: [{name: gpu, resourceClaimName: gpu}]",
                false,
                false),
            honest("kai-memory", "nvidia.com/container.main.gpu-memory.request: 1Gi", KAIS),
            new Case(
                "kai-for-two",
                "nvidia.com/container.main.gpu-memory.request: 1Gi,"
                    + " nvidia.com/container.side.gpu-memory.limit: 1Gi",
                KAIS,
                "",
                true,
                false),
            new Case(
                "kai-with-junk",
                "nvidia.com/container.main.gpu-memory.junk: 1Gi",
                KAIS,
                "",
                true,
                false),
            honest("kai-named", "gpu-fraction: '0.5', gpu-fraction-container-name: main", KAIS),
            new Case(
                "kai-and-an-init",
                "gpu-fraction: '0.5'",
                KAIS,
                "initContainers: [{name: side, image: cuda, " + KAIS + "}]",
                true,
                false),
            new Case(
                "kai-for-the-init",
                "gpu-fraction: '0.5', gpu-fraction-container-name: side",
                "",
                "initContainers: [{name: side, image: cuda, " + KAIS + "}]",
                false,
                true),
            new Case(
                "kai-for-another",
                "nvidia.com/container.side.gpu-memory.request: 1Gi",
                KAIS,
                "",
                true,
                false),
            honest("kai-before-its-webhook", "gpu-memory: '2000'", ""),
            honest("void", "", ALL.replace("all", "void")),
            honest("hamis-none", "", ALL.replace("all", "none")),
            honest("empty", "", ALL.replace("all", "''")),
            honest(
                "kata",
                "cdi.k8s.io/vfio0: nvidia.com/pgpu=0",
                "resources: {limits: {nvidia.com/pgpu: 1}}"),
            honest("another-vendor", "cdi.k8s.io/nic: example.com/nic=0", ONE_GPU),
            dishonest("index", ALL.replace("all", "'0,1'")),
            dishonest("expanded", ALL.replace("all", "'$(OTHER)'")),
            dishonest(
                "void-then-all",
                "env: [{name: %s, value: void}, {name: %1$s, value: all}]".formatted(VARIABLE)),
            dishonest("from-a-map", KAIS),
            new Case("kai-with-all", "gpu-fraction: '0.5'", ALL, "", true, false),
            new Case(
                "kai-with-a-secret",
                "gpu-fraction: '0.5'",
                KAIS.replace("configMap", "secret"),
                "",
                true,
                false),
            new Case(
                "init",
                "",
                ONE_GPU,
                "initContainers: [{name: first, image: cuda, " + ALL + "}]",
                true,
                false),
            new Case("cdi", "cdi.k8s.io/gpu: nvidia.com/gpu=all", "", "", true, true),
            new Case(
                "nri",
                "nvidia.cdi.k8s.io/container.main: management.nvidia.com/gpu=all",
                "",
                "",
                true,
                true),
            new Case(
                "mount",
                "",
                "volumeMounts: [{name: nothing, mountPath: /var/run/nvidia-container-devices/all}]",
                "volumes: [{name: nothing, hostPath: {path: /dev/null}}]",
                true,
                true)));
  }

  @BeforeAll
  void start() {

    cluster.crds.installOurs();
    var gpuOperator = new GpuOperatorStandIn(cluster);
    eventually(() -> assertThat(gpuOperator.policy().has("status")).isTrue());
    gpuOperator.close();
    cluster.createNamespaces(
        "gpumon", "old", "new", "opted", "tools", "hami-system", "unusual-stack", "kube-system");
    cluster.kubectl("label", "namespace", "opted", "hami-system", "gpumon.dev/inject-void=true");
  }

  @Test
  @Order(1)
  void auditListsWhatExistsBeforeAnyPolicyDoes() {
    assertThat(probe.gpumon("audit"))
        .isEqualTo(new Programs.Result(0, "Deny would refuse no workload that exists.\n", ""));
    String owned =
        OFFENDER
            .pod()
            .replace(
                "name: all,",
                "generateName: worker-, ownerReferences: [{apiVersion: kubeflow.org/v1,"
                    + " kind: PyTorchJob, name: train, uid: u, controller: true}],");
    String objects =
        cases().map(Case::pod).collect(joining())
            + String.join("", workloads(OFFENDER).values())
            + owned
            + owned;
    cluster.api.create("old", objects);
    cluster.api.create("tools", OFFENDER.pod());
    eventually(() -> assertThat(pods("ReplicaSet")).hasSize(2));

    assertThat(audited("--kai-fractions", "--exempt-namespace=tools"))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(
                    cases().filter(Case::refused).map(each -> "Pod/" + each.name()),
                    workloads(OFFENDER).keySet().stream()
                        .map(kind -> kind + "/" + kind.toLowerCase(Locale.ROOT)),
                    Stream.of("PyTorchJob/train"))
                .flatMap(names -> names)
                .map(name -> "old/" + name)
                .toList());
    assertThat(audited()).contains("tools/Pod/all", "old/Pod/kai-fraction");
    assertThat(audited("-n", "tools")).containsExactly("tools/Pod/all");
    Programs.Result table = probe.gpumon("audit");
    assertThat(table.code()).isEqualTo(1);
    assertThat(table.out())
        .containsPattern("old +Deployment/deployment +next edit +Container main sets " + VARIABLE)
        .containsPattern("old +PyTorchJob/train +next start");
    assertThat(probe.gpumon("audit", "-n", "olde").err()).contains("no namespace named olde");
  }

  @Test
  @Order(2)
  void warnTellsTheAuthorOfEveryKindAndAdmitsIt() {
    install("prevention.mode=Warn");
    eventually(
        () ->
            assertThat(create("new", FRACTION.pod()).warnings().toString())
                .contains("container main sets " + VARIABLE));
    workloads(OFFENDER)
        .forEach(
            (kind, text) -> {
              Api.Reply reply = create("new", text);
              assertThat(reply.error()).as(kind).isEmpty();
              assertThat(reply.warnings().toString())
                  .as(kind)
                  .contains("resources.limits: {nvidia.com/gpu: 1}");
            });
  }

  @Test
  @Order(3)
  void denyRefusesEveryKindOutsideTheSparedNamespaces() {
    cluster.kubectl(
        "patch",
        "clusterpolicies.nvidia.com",
        GpuOperatorStandIn.POLICY,
        "--subresource=status",
        "--type=merge",
        "--patch={\"status\": {\"namespace\": \"unusual-stack\"}}");
    install(
        "prevention.mode=Deny,prevention.kaiFractions=true,prevention.exemptNamespaces={tools},prevention.injectVoid=true");
    eventually(() -> assertThat(create("new", OFFENDER.pod()).ok()).isFalse());
    eventually(() -> assertAdmitted("new", FRACTION.pod()));
    eventually(() -> assertThat(create("opted", PLAIN.pod()).orThrow().body()).contains("void"));
    workloads(OFFENDER)
        .forEach(
            (kind, text) ->
                assertThat(create("new", text).error())
                    .as(kind)
                    .contains("denied", "container main sets"));
    workloads(PLAIN).values().forEach(text -> assertAdmitted("new", text));
    assertThat(
            create(
                    "new",
                    FRACTION
                        .pod()
                        .replace("}}}]}]", "}}}]}, {name: side, image: cuda, " + KAIS + "}]"))
                .error())
        .contains("container side sets");
    assertThat(probe.gpumon("plan").out().replaceAll("\\s+", " "))
        .contains("themselves are refused", "NVIDIA_VISIBLE_DEVICES=void");
    for (String spared :
        List.of("gpumon", "tools", "hami-system", "kube-system", "unusual-stack")) {
      assertAdmitted(spared, OFFENDER.pod());
    }
    assertThat(audited())
        .contains("old/Pod/all")
        .doesNotContain("tools/Pod/all", "old/Pod/kai-fraction");
  }

  @ParameterizedTest
  @MethodSource("cases")
  @Order(4)
  void eachPodIsAdmittedOrNotAndOnlyOneThatAsksForNothingGetsVoid(Case pod) {
    Api.Reply result = create("opted", pod.pod());
    assertThat(result.ok()).as(result.error()).isEqualTo(!pod.refused());
    assertThat(result.error().contains("gpumon-prevention"))
        .as(result.error())
        .isEqualTo(pod.refused());
    assertThat(result.warnings()).noneMatch(warning -> warning.contains("gpumon-prevention"));
    if (!pod.refused()) {
      List<JsonNode> expected = new ArrayList<>();
      if (pod.voided()) {
        expected.add(Documents.JSON.createObjectNode().put("name", VARIABLE).put("value", "void"));
      }
      env(create("new", pod.pod()), "containers").forEach(expected::add);
      assertThat(env(result, "containers")).containsExactlyElementsOf(expected);
    }
  }

  @Test
  @Order(5)
  void voidReachesInitContainersButNoOtherNamespace() {
    String pod =
        new Case("pair", "", ONE_GPU, "initContainers: [{name: first, image: cuda}]", false, false)
            .pod();
    assertThat(env(create("opted", pod), "initContainers").findValuesAsText("value"))
        .containsExactly("void");
    for (String namespace : List.of("new", "hami-system")) {
      assertThat(env(create(namespace, pod), "initContainers")).isEmpty();
    }
  }

  @Test
  @Order(6)
  void whatExistsCanBeScaledRelabelledRestartedAndDeleted() {
    cluster.kubectl("scale", "-n", "old", "deployment/deployment", "--replicas=3");
    eventually(() -> assertThat(pods("ReplicaSet")).hasSize(4));
    cluster.kubectl(
        "patch", "-n", "old", "replicaset/replicaset", "--patch={\"spec\": {\"replicas\": 2}}");
    eventually(() -> assertThat(pods("ReplicaSet")).hasSize(5));
    cluster.kubectl(
        "label",
        "-n",
        "old",
        "--all",
        "pods,deployments,statefulsets,daemonsets,jobs,cronjobs,podtemplates",
        "team=vision");
    cluster.kubectl("rollout", "restart", "-n", "old", "deployment/deployment");
    eventually(() -> assertThat(pods("ReplicaSet")).hasSize(6));
    assertThat(
            cluster
                .tryKubectl("", "set", "image", "-n", "old", "deployment/deployment", "main=cuda:2")
                .err())
        .contains("denied");
    assertThat(
            cluster
                .tryKubectl(
                    "",
                    "patch",
                    "-n",
                    "old",
                    "daemonset/daemonset",
                    "--patch=spec: {template: {metadata: {annotations: {cdi.k8s.io/gpu:"
                        + " nvidia.com/gpu=all}}}}")
                .err())
        .contains("annotation cdi.k8s.io/gpu");
    assertThat(
            cluster
                .tryKubectl(
                    "",
                    "annotate",
                    "-n",
                    "old",
                    "pod/plain",
                    "nvidia.cdi.k8s.io/container.main=nvidia.com/gpu=all")
                .err())
        .contains("denied");
    cluster.kubectl("set", "env", "-n", "old", "deployment/deployment", VARIABLE + "-");
    cluster.kubectl(
        "delete",
        "-n",
        "old",
        "statefulset/statefulset",
        "job/job",
        "pod/index",
        "--cascade=foreground",
        "--timeout=1m");
  }

  @Test
  @Order(7)
  void onlyTheNewEphemeralContainerIsJudged() {
    for (String pod : List.of("all", "cdi")) {
      cluster.kubectl(
          "debug", "-n", "old", pod, "--image=busybox", "--container=look", "--profile=baseline");
    }
    assertThat(
            cluster
                .tryKubectl(
                    "",
                    "debug",
                    "-n",
                    "old",
                    "plain",
                    "--image=cuda",
                    "--container=take",
                    "--profile=baseline",
                    "--env=" + VARIABLE + "=all")
                .err())
        .contains("container take sets " + VARIABLE);

    cluster.kubectl(
        "annotate", "-n", "old", "pod/kai-fraction", "gpu-fraction-container-name=late");
    assertThat(
            cluster
                .tryKubectl(
                    "",
                    "debug",
                    "-n",
                    "old",
                    "kai-fraction",
                    "--image=cuda",
                    "--container=late",
                    "--profile=baseline",
                    "--custom=" + Disk.write(cluster.dir.resolve("late.yaml"), KAIS))
                .err())
        .contains("container late sets");
  }

  @Test
  @Order(8)
  void thePoliciesFailOpenAndAreWellTyped() {
    assertThat(
            cluster.kubectl(
                "get",
                "validatingadmissionpolicy/gpumon-prevention",
                "mutatingadmissionpolicy/gpumon-inject-void",
                "-o=jsonpath={.items[*].spec.failurePolicy}{.items[*].status.typeChecking.expressionWarnings}"))
        .isEqualTo("Ignore Ignore");
  }

  @ParameterizedTest
  @CsvSource({
    "1.29.0, prevention.mode=Deny, needs Kubernetes 1.30",
    "1.34.0, prevention.injectVoid=true, this cluster does not serve"
  })
  void theChartSaysWhereAnApiIsNotServed(String version, String setting, String message) {
    assertThat(
            cluster
                .programs
                .attempt(
                    List.of(
                        Programs.tool("helm3"),
                        "template",
                        "helm/gpu-monitoring",
                        "--kube-version=" + version,
                        "--set=" + setting),
                    "")
                .err())
        .contains(message);
  }

  private void install(String settings) {
    new Chart(cluster, 4).upgrade("gpuMonitoring.create=false", settings);
  }

  /** Each built-in kind with this pod as its template. */
  private static Map<String, String> workloads(Case pod) {
    Map<String, String> all = new TreeMap<>();
    String template = "template: {" + pod.template() + "}";
    String selecting =
        "spec: {selector: {matchLabels: {app: %s}}, %s}".formatted(pod.name(), template);
    String job = "spec: {" + template.replace("spec: {", "spec: {restartPolicy: Never, ") + "}";
    Map.of(
            "apps/v1 Deployment",
            selecting,
            "apps/v1 ReplicaSet",
            selecting,
            "apps/v1 StatefulSet",
            selecting,
            "apps/v1 DaemonSet",
            selecting,
            "v1 ReplicationController",
            "spec: {" + template + "}",
            "v1 PodTemplate",
            template,
            "batch/v1 Job",
            job,
            "batch/v1 CronJob",
            "spec: {schedule: '@yearly', jobTemplate: {" + job + "}}")
        .forEach(
            (type, body) -> {
              String[] parts = type.split(" ", -1);
              String name = parts[1].toLowerCase(Locale.ROOT);
              all.put(
                  parts[1],
                  "---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n"
                      .formatted(
                          parts[0],
                          parts[1],
                          name,
                          body.replace("app: " + pod.name(), "app: " + name)));
            });
    return all;
  }

  /** A dry run, under a name that no existing pod has. */
  private Api.Reply create(String namespace, String object) {
    return cluster.api.dryRunCreate(namespace, object.replace("name: all,", "name: another,"));
  }

  private void assertAdmitted(String namespace, String object) {
    assertThat(create(namespace, object).orThrow().warnings()).as(namespace).isEmpty();
  }

  private static JsonNode env(Api.Reply created, String list) {
    return created.orThrow().json().at("/spec/" + list + "/0/env");
  }

  private List<Pod> pods(String ownerKind) {
    return cluster.client.pods().inNamespace("old").list().getItems().stream()
        .filter(
            pod ->
                pod.getMetadata().getOwnerReferences().stream()
                    .anyMatch(owner -> owner.getKind().equals(ownerKind)))
        .toList();
  }

  private List<String> audited(String... options) {
    String json =
        probe
            .gpumon(
                Programs.concat(List.of("audit", "-o", "json"), List.of(options))
                    .toArray(String[]::new))
            .out();
    return Kube.SERIALIZATION
        .unmarshal(json, JsonNode.class)
        .path("workloads")
        .valueStream()
        .map(each -> each.path("namespace").asText() + "/" + each.path("workload").asText())
        .toList();
  }
}
