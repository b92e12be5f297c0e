package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Api;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * An administrator and two tenants at a terminal, under real RBAC. A pod of research uses the GPU
 * that vision holds.
 */
class TenantTest extends OnSimulatedNode {

  @BeforeAll
  void install() {
    new Chart(cluster, 4).install(Probe.FAST);
    for (String namespace : List.of("vision", "research", "empty")) {
      cluster.kubectl("create", "namespace", namespace);
      cluster.kubectl(
          "create",
          "rolebinding",
          "view",
          "-n",
          namespace,
          "--clusterrole=view",
          "--user=" + namespace);
    }
    cluster.kubectl(
        "create", "clusterrolebinding", "viewer", "--clusterrole=gpumon-view", "--group=viewers");
    eventually(
        () ->
            cluster
                .client
                .resource(
                    new PodBuilder(
                            Workload.pod(
                                "notebook", Workload.asking("main", "nvidia.com/gpu").build()))
                        .editMetadata()
                        .withNamespace("vision")
                        .endMetadata()
                        .build())
                .create());
    Workload.start(cluster, Workload.cast().subList(1, 2));
    eventually(() -> assertThat(reportOf("vision")).containsPattern("gpumon +1 +0 +0 +1 +Full"));
    eventually(() -> assertThat(reportOf("research")).containsPattern("gpumon +0 +0 +1 +0 +Full"));
  }

  @Test
  @Order(1)
  void anAdministratorSeesHoldersWithTheirOwnLiveFigures() {
    assertThat(probe.gpumon("top", "--timeout=20s").text())
        .containsPattern("gpu-node-1 +0 +A100 +vision/Pod/notebook +\\w+ +20% +1/80Gi +- +1\n")
        .endsWith("2 GPUs: 1 held (0 idle), 1 free, 0 unhealthy, 0 unseen\n");
    assertThat(probe.gpumon("ps", "--all", "--timeout=20s").out())
        .containsPattern("research/env-all +illegal .* 1Gi +20%")
        .containsPattern("vision/notebook +allowed +Granted");
    assertThat(probe.gpumon("nodes", "--problems"))
        .isEqualTo(new Programs.Result(0, "No problem on 1 GPU node.\n", ""));
    assertThat(cluster.kubectl("get", "gpumonitoring,gpunodereports"))
        .contains("HEALTHY")
        .containsPattern("Full +pass");
    assertThat(probe.gpumon("ps", "-n", "visoin"))
        .isEqualTo(
            new Programs.Result(
                2, "", "gpumon: --namespace: there is no namespace named visoin\n"));
    assertThat(probe.gpumon("top", "--node", "gpu-9").err()).contains("no GPU node named gpu-9");
  }

  @Test
  @Order(1)
  void aWatchShowsItAgain() {
    Process watch = cluster.programs.start("watch", Programs.gpumon(List.of("top", "-w")));
    eventually(
        () ->
            assertThat(Disk.read(cluster.programs.log("watch")))
                .containsSubsequence("2 GPUs: 1 held", "2 GPUs: 1 held"));
    watch.destroy();
  }

  @Test
  @Order(2)
  void withoutThePodProxyOnlyTheLiveFiguresAreLost() {
    assertThat(probe.gpumon("--context", "test", "nodes").code()).isZero();
    assertThat(probe.gpumon("top", "--context", "prod").err()).contains("no context named prod");

    Programs.Result top = probe.gpumon("--as=ann", "--as-group=viewers", "top", "--timeout=20s");
    assertThat(top.out()).containsPattern("vision/Pod/notebook +\\w+ +- +-/80Gi");
    assertThat(top.err()).contains("Role gpumon-live");
    cluster.kubectl(
        "create",
        "rolebinding",
        "live",
        "-n",
        Chart.NAMESPACE,
        "--role=gpumon-live",
        "--group=viewers");
    assertThat(
            probe.gpumon("top", "--as=ann", "--as-group=viewers", "-o=json", "--timeout=20s").out())
        .contains("\"utilization\" : 0.2");
  }

  @Test
  @Order(3)
  void anAgentNamesNothingToAPodWithNoTokenAndAViewerListsNoPods() {
    String agent = node.agent().address();
    for (String route : List.of("/metrics", "/holders", "/processes")) {
      assertThat(Http.get(agent, route)).as(route).isEmpty();
      assertThat(Http.get(agent, route, "Bearer guess")).as(route).isEmpty();
      assertThat(Http.get(agent, route, "Bearer " + probe.token())).as(route).isPresent();
    }
    assertThat(probe.gpumon("status", "--as=ann", "--as-group=viewers").out())
        .contains("1 fully seen");
    assertThat(
            cluster
                .tryKubectl("", "get", "pods", "-n", "vision", "--as=ann", "--as-group=viewers")
                .err())
        .contains("forbidden");
  }

  @Test
  @Order(3)
  void aTenantSeesItsOwnAndNothingOfAnotherNamespace() {
    assertThat(probe.gpumon("top", "-n", "vision", "--as=vision").text())
        .containsPattern("vision/Pod/notebook .* 1\n")
        .doesNotContain("research", "gpumon:");
    assertThat(probe.gpumon("ps", "-n", "research", "--as=research").text())
        .contains("research/env-all", "another pod")
        .doesNotContain("vision");
    assertThat(probe.gpumon("ps", "-n", "empty", "--as=empty").text())
        .isEqualTo("No illegal GPU process is reported for this namespace.\n");
    assertThat(probe.gpumon("top", "-n", "research", "--as=vision"))
        .matches(
            result ->
                result.code() == 4 && result.out().isEmpty() && result.err().contains("forbidden"));
    assertThat(probe.gpumon("top", "--as=vision").err()).contains("add -n NAMESPACE");
    eventually(
        () ->
            assertThat(allThatIsShownTo("vision"))
                .contains("GpuIntruder", "from outside this namespace")
                .doesNotContain("research", "env-all"));
    assertThat(allThatIsShownTo("research"))
        .contains("IllegalGpuProcess")
        .doesNotContain("vision", "notebook");
  }

  @Test
  @Order(4)
  void aReportThatIsDeletedComesBackAndOneWithNothingToSayGoes() {
    cluster.kubectl("delete", "gpunamespacereport", "gpumon", "-n", "vision", "--wait=false");
    probe.spec(
        "{agent: {interval: 1s}, illegalProcesses: {gracePeriod: 2s, exemptions: [{name: probe,"
            + " pod: {namespace: research, name: env-all}}]}}");
    eventually(() -> assertThat(reportOf("vision")).containsPattern("gpumon +1 +0 +0 +0 +Full"));
    eventually(() -> assertThat(reportOf("research")).isEmpty());
    assertThat(probe.gpumon("exemptions").text())
        .containsPattern("probe +1 +never +Pod env-all in namespace research.");
  }

  @Test
  @Order(5)
  void anAgentThatIsGoneLooksCleanNowhere() {
    Process agent = node.agent().process();
    String pod = probe.report().agentPod();
    node.heldNodes.add(Hardware.NODE);
    agent.destroyForcibly().onExit().join();
    Programs.Result top = probe.gpumon("top");
    assertThat(top.out()).contains("vision/Pod/notebook");
    assertThat(top.err()).contains("no live figures came within 2s from gpu-node-1");

    cluster.kubectl(
        "patch",
        "pod",
        pod,
        "-n",
        Chart.NAMESPACE,
        "--subresource=status",
        "--patch=status: {conditions: [{type: Ready, status: 'False'}]}");
    assertThat(probe.gpumon("nodes", "--problems"))
        .matches(result -> result.code() == 1 && result.out().contains("No Ready agent"));
    eventually(() -> assertThat(reportOf("vision")).containsPattern("gpumon +None"));
    assertThat(probe.gpumon("top", "-n", "vision", "--as=vision").err())
        .contains("not fully seen: gpu-node-1", "no current report of them: notebook");
    assertThat(probe.gpumon("status", "-o=json").out())
        .contains("BlindSpots", "\"illegalProcesses\" : null");
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpunodereports"))
                .containsPattern("Exclusive +None +unknown +no Ready agent"));

    assertThat(probe.gpumon("nodes", "--problems", "--as=ann", "--as-group=viewers").out())
        .contains("No Ready agent");

    node.heldNodes.clear();
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpunodereports")).containsPattern("0 +Full +pass"));
    assertThat(probe.refusals()).isEmpty();
  }

  @Test
  @Order(6)
  void aTenantReadsItsOwnHoursAndTheyOutliveTheInstall() {
    cluster.kubectl("label", "namespace", "vision", "team=seeing", "project=cats");
    cluster.kubectl("label", "node", Hardware.NODE, "kind=spot");
    cluster.kubectl(
        "create", "clusterrolebinding", "finance", "--clusterrole=gpumon-usage", "--user=finance");
    probe.spec(
        "{usage: {currency: EUR, cluster: frankfurt, poolLabel: kind, labels: [project], prices:"
            + " [{model: A100, perHour: '1'}, {model: A100, pool: spot, perHour: '3600'}]}}");
    assertThat(node.agent().scrape().values("gpumon_gpu_seconds_total"))
        .isNotEmpty()
        .containsOnly(0.0);
    assertThat(node.agent().scrape().sum("gpumon_gpu_energy_joules_total")).isPositive();
    cluster.kubectl("delete", "pod", probe.report().agentPod(), "-n", Chart.NAMESPACE);
    eventually(() -> assertThat(allThatIsShownTo("vision")).contains("seeing", "EUR"));
    String own = probe.gpumon("usage", "-n", "vision", "--as=vision", "-o=csv").out();
    assertThat(own)
        .containsPattern(
            "\nseeing,allocated,.*,[0-9]+\\.00,0.0000,EUR,.*,frankfurt,.* in pool spot: 3600,")
        .isEqualTo(probe.gpumon("usage", "-n", "vision", "-o=csv").out());
    assertThat(
            probe
                .gpumon(
                    "usage",
                    "-n",
                    "vision",
                    "--as=vision",
                    "--by=workload,label:project,pool",
                    "-o=wide")
                .out())
        .containsPattern("vision/Pod/notebook +cats +spot ");
    eventually(
        () ->
            assertThat(
                    Scrape.of(node.operator().address())
                        .values(
                            "gpumon_team_month_cost",
                            "billing_team=seeing",
                            "billing_currency=EUR"))
                .singleElement()
                .matches(cost -> cost > 0));
    assertACordonAndAnInitContainersGpuAreCounted();
    assertThat(probe.gpumonJar("usage", "--as=finance").out()).contains("seeing");
    assertThat(probe.gpumon("usage", "--as=vision").err()).contains("add -n NAMESPACE");
    assertThat(probe.refusals()).isEmpty();

    var chart = new Chart(cluster, 4);
    chart.uninstall();
    double held = hoursOfVision();
    assertThat(held).isPositive();
    chart.install("gpuMonitoring.spec.agent.nodeSelector.nowhere=at-all");
    probe.awaitCondition("UsageRecorded", "True Recording");
    assertThat(hoursOfVision()).isGreaterThanOrEqualTo(held);
  }

  @Test
  @Order(7)
  void anAccountThatCannotBeBelievedIsNamedInStatus() {
    new StoredLedger(cluster.client)
        .write(
            "broken.1",
            new NodeAccount(
                1,
                "broken",
                1,
                List.of(
                    NodeAccount.Part.of(
                        LocalDate.now(ZoneOffset.UTC).toString(), "soon", "later", List.of()))));
    probe.awaitCondition("UsageRecorded", "False AccountsRefused");
    assertThat(probe.gpumon("status").out()).contains("broken.1");
  }

  @Test
  @Order(8)
  void aCutOfTheRetentionDeletesNothingUntilAPersonPrunes() {
    cluster.kubectl("delete", "gpunodeusage", "broken.1");
    var store = new StoredLedger(cluster.client);
    for (int day = 1; day <= 9; day++) {
      String name = "2020-01-0" + day;
      store.write(
          new UsageDay(
                  1,
                  name,
                  name + "T00:00:00Z",
                  name + "T23:59:59Z",
                  true,
                  "USD",
                  List.of(),
                  List.of(),
                  null,
                  null,
                  null,
                  null,
                  null)
              .withUsage(
                  List.of(new RowBuilder("seeing", "vision", "Job/a", "T4").used(7200).build())),
          null);
    }
    String spec = "{agent: {nodeSelector: {nowhere: at-all}}, usage: {retentionDays: 4}}";
    Path values =
        Disk.write(cluster.dir.resolve("cut.yaml"), "gpuMonitoring: {spec: " + spec + "}");
    assertThat(probe.gpumon("plan", "-f", values.toString()).out().replaceAll("\\s+", " "))
        .contains(
            "retentionDays changes: 400 -> 4",
            "The 5 days from 2020-01-01 to 2020-01-05 are over the limit");

    probe.spec(spec);
    probe.awaitCondition("UsageRecorded", "False OverRetention");
    Programs.Result unasked = probe.gpumon("--context", "test", "ledger", "prune");
    assertThat(unasked.code()).isEqualTo(1);
    assertThat(unasked.out().replaceAll("\\s+", " "))
        .contains("10 allocated GPU hours", "Nothing was deleted");
    assertThat(store.index().firstKey()).hasToString("2020-01-01");

    assertThat(probe.gpumon("ledger", "prune", "--yes").out()).contains("Deleted 5 days.");
    assertThat(store.index().firstKey()).hasToString("2020-01-06");
    probe.awaitCondition("UsageRecorded", "True Recording");
  }

  @Test
  @Order(9)
  void aDeletedNamespaceThatTheLedgerStillNamesIsTriedOnce() {
    Instant now = Instant.now();
    new StoredLedger(cluster.client)
        .write(
            "left.1",
            new NodeAccount(
                1,
                "left",
                1,
                List.of(
                    NodeAccount.Part.of(
                        LocalDate.now(ZoneOffset.UTC).toString(),
                        now.toString(),
                        now.toString(),
                        List.of(new RowBuilder("", "deleted", "Job/a", "A100").used(5).build())))));
    Callable<List<String>> tries =
        () ->
            probe.writes().stream()
                .filter(write -> write.matches("create .*/namespaces/deleted/.*"))
                .toList();
    eventually(() -> assertThat(tries.call()).hasSize(1));

    probe.spec(
        "{agent: {nodeSelector: {nowhere: at-all}}, usage: {currency: CHF, prices: [{model: A100,"
            + " perHour: '1'}]}}");
    eventually(() -> assertThat(allThatIsShownTo("vision")).contains("CHF"));
    eventually(() -> assertThat(tries.call()).hasSize(1));
  }

  private void assertACordonAndAnInitContainersGpuAreCounted() {
    String seconds = "gpumon_gpu_seconds_total";
    probe.awaitCondition("FullCoverage", "True AllSeen");
    cluster.kubectl("cordon", Hardware.NODE);
    eventually(
        () ->
            assertThat(node.agent().scrape().values(seconds, "state=unavailable"))
                .anyMatch(time -> time > 0));
    cluster.kubectl("uncordon", Hardware.NODE);

    Pod warming =
        new PodBuilder(
                Workload.pod(
                    "warming",
                    new ContainerBuilder()
                        .withName("main")
                        .withImage(Workload.PLAIN_IMAGE)
                        .build()))
            .editSpec()
            .withInitContainers(Workload.asking("warm", "nvidia.com/gpu").build())
            .endSpec()
            .build();
    cluster.client.resource(warming).create();
    // The card's energy is counted at once, and its time only when the pause is decided.
    eventually(
        () ->
            assertThat(
                    node.agent()
                        .scrape()
                        .values("gpumon_gpu_energy_joules_total", "pod_namespace=research"))
                .anyMatch(joules -> joules > 0));
  }

  private double hoursOfVision() {
    return Kube.SERIALIZATION
        .unmarshal(
            probe
                .gpumon(
                    "usage",
                    "--from=" + LocalDate.now(ZoneOffset.UTC).minusYears(5),
                    "-n",
                    "vision",
                    "-o=json")
                .out(),
            JsonNode.class)
        .at("/total/allocatedHours")
        .asDouble();
  }

  private String reportOf(String tenant) {
    return cluster.kubectl("get", "gpunamespacereports", "-n", tenant, "--as=" + tenant);
  }

  private String allThatIsShownTo(String tenant) {
    Api api = cluster.api.as(tenant);
    return api.get("/apis/gpumon.dev/v1alpha1/namespaces/" + tenant + "/gpunamespacereports")
            .orThrow()
            .body()
        + api.get("/api/v1/namespaces/" + tenant + "/events").orThrow().body();
  }
}
