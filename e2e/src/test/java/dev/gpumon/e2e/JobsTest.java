package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs' reports, their owners' Events and their waits, from the agent to a tenant's commands. */
class JobsTest extends OnSimulatedNode {
  private static final String TENANT = "--as=ann";
  private static final String LONG_NAME = "t".repeat(240);

  @BeforeAll
  void startTwoPods() {
    new Chart(cluster, 4)
        .install(
            Probe.FAST[0],
            "gpuMonitoring.spec.usage.prices[0].model=A100",
            "gpuMonitoring.spec.usage.prices[0].perHour=3600.5");
    cluster.createNamespaces(Workload.NAMESPACE, "vision");
    cluster.kubectl("label", "namespace", Workload.NAMESPACE, "team=lab");
    cluster.kubectl(
        "create",
        "rolebinding",
        "view",
        "-n",
        Workload.NAMESPACE,
        "--clusterrole=view",
        "--user=ann");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    node.headStart = Duration.ZERO;
    Workload.start(
        cluster,
        Stream.of(LONG_NAME, "short")
            .map(name -> Workload.pod(name, Workload.asking("main", "nvidia.com/gpu").build()))
            .toList());
    eventually(() -> assertThat(probe.report().holders()).hasSize(2));
  }

  @Test
  @Order(1)
  void aJobWithNoReportGetsAClearAnswer() {
    assertThat(job("short").err())
        .containsPattern("pod research/short has run for only \\w+, which is too short");
    assertThat(job("missing").err()).contains("no report is named 'missing' in namespace research");
    assertThat(job("a b,c=d/../e").code()).isEqualTo(2);
    assertThat(job("x".repeat(100_000)).err()).contains("1 to 320 characters").hasSizeLessThan(200);
    assertThat(probe.gpumon("jobs", "-n", "reserach").err()).contains("no namespace named");
    assertThat(probe.gpumon("jobs").out()).startsWith("No job is listed.");
    assertThat(cluster.audit.allWrites())
        .noneMatch(write -> write.matches(".*(gpujobreports|gpunodeusages).*"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "PodsRunning"})
  @Order(1)
  void aTenantLearnsWhyItsPodWaitsWhetherOrNotThePodsAreChecked(String disabled) {
    cluster.api.mergePatch(
        StoredGpuMonitoring.PATH, "spec: {health: {disabledChecks: [" + disabled + "]}}");
    node.offerGpus();
    cluster.apply(
        "test",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: view,"
            + " namespace: vision}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind:"
            + " ClusterRole, name: view}, subjects: [{kind: User, name: bo}]}");
    Pod waiting = Workload.waiting("big", 2);
    waiting.getMetadata().setNamespace("vision");
    cluster.client.resource(waiting).create();

    eventually(
        () ->
            assertThat(probe.gpumon("why", "big", "-n", "vision", "--as=bo").text())
                .contains("for 2 A100", "No such GPU is free.")
                .doesNotContain("research", "gpumon:"));
    eventually(
        () ->
            assertThat(
                    Scrape.of(node.operator().address(), "Bearer " + probe.token())
                        .sum("gpumon_waiting_gpus"))
                .isEqualTo(2));
    cluster.client.resource(waiting).delete();
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpunamespacereports", "-n", "vision", "-o=name"))
                .isEmpty());
  }

  @Test
  @Order(2)
  void anXidReachesItsOwnerAndEarnsAReport() {
    int gpu =
        probe.report().holders().stream()
            .filter(holder -> holder.pod().equals(LONG_NAME))
            .findFirst()
            .orElseThrow()
            .gpuIndex();
    node.host.logKernel(
        "NVRM: Xid (PCI:0000:%02x:00): 31, Ch 00000008, MMU Fault".formatted(0x1a + gpu));

    eventually(
        () ->
            assertThat(
                    cluster.kubectl("describe", "pod", LONG_NAME, "-n", Workload.NAMESPACE, TENANT))
                .contains("GpuXid", "XID 31 (Memory page fault)"));
    eventually(() -> assertThat(job(LONG_NAME).out()).contains("is running", "logged XID 31"));
    assertThat(probe.events("GpuXid")).hasSize(1);
    assertThat(cluster.kubectl("get", "gpujobreports", "-n", Workload.NAMESPACE, TENANT))
        .containsPattern("Pod/t+ +Running +1 +\\d+ .* Xid");
    assertThat(probe.gpumon("top", "-n", Workload.NAMESPACE, TENANT).text())
        .containsPattern("Pod/tt.* +\\d+% +1/80Gi")
        .containsPattern("Pod/short .* -/80Gi")
        .contains("are not live");
    assertThat(probe.gpumon("top", "--by=team", "--timeout=20s").out())
        .containsPattern("\nlab +2 +20%");
    assertThat(
            Scrape.of(node.operator().address(), "Bearer " + probe.token())
                .label("billing_team", "gpumon_namespace_team_info"))
        .containsExactly("lab");
  }

  @Test
  @Order(3)
  void theReportOutlivesItsPodAndOnlyItsNamespaceSeesIt() {
    cluster.kubectl("delete", "pods", "--all", "-n", Workload.NAMESPACE);

    eventually(
        () -> assertThat(job("Pod/" + LONG_NAME).out()).contains("was stopped after", " USD"));
    assertThat(probe.gpumon("jobs", "--team=lab", "--since=1h", "-o=csv").out())
        .hasLineCount(2)
        .contains(",Stopped,");
    assertThat(probe.gpumon("jobs", "--team=other", "-o=json").out()).doesNotContain("Stopped");
    assertThat(probe.gpumon("jobs", "--running").out()).startsWith("No job");
    assertThat(probe.gpumon("job", LONG_NAME, "-o=html").out()).contains("<h1>Pod/tt");
    assertThat(probe.gpumon("jobs", "-n", "vision", TENANT).err()).contains("forbidden");
    assertThat(probe.gpumon("jobs", TENANT).err()).contains("add -n NAMESPACE");
    assertThat(
            cluster.kubectl(
                "get", "gpujobreports", "-A", "-l", "gpumon.dev/ended<99990101", "-o=name"))
        .hasLineCount(1);
    Workload.start(
        cluster,
        List.of(Workload.pod(LONG_NAME, Workload.asking("main", "nvidia.com/gpu").build())));
    assertThat(job(LONG_NAME).err()).contains("this is not its latest run");
    probe.awaitCondition("JobReports", "True Written");
    assertThat(probe.refusals()).isEmpty();

    new Chart(cluster, 4).uninstall();
    assertThat(probe.gpumon("job", LONG_NAME).code()).isZero();
  }

  private Programs.Result job(String name) {
    return probe.gpumon("job", name, "-n", Workload.NAMESPACE, TENANT);
  }
}
