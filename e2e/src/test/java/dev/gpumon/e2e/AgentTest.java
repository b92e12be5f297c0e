package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.app.agent.ReportWriter;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.health.agent.Health;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.pods.PodWatch;
import dev.gpumon.node.workloads.OwnNode;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The agent in a cluster, and the commands that show what it found. */
class AgentTest extends OnSimulatedNode {
  private static final List<String> FOUND = List.of("VisibleDevicesEnv Pod research/env-all");

  @BeforeAll
  void install() {
    new Chart(cluster, 4).install(Probe.FAST);
    Workload.start(cluster, Workload.cast().subList(0, 2));
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
  }

  @Test
  @Order(1)
  void kubectlGpumonListsFindingsAndExplainsTheInstall() {
    String file = "/etc/containerd/conf.d/99-nvidia.toml";
    assertThat(probe.gpumon("nodes", "-o", "wide").out()).containsPattern("RuntimeClass +" + file);
    assertThat(probe.gpumon("status").out().replaceAll("\\s+", " "))
        .contains("with the runtime class on 1 node (" + file + ")");
    assertThat(node.agent().scrape().label("to", "gpumon_visible_devices_grants", "file=" + file))
        .containsExactly("RuntimeClass");

    int pid = node.host.run(1, "miner", FakeHost.LOGIN);
    eventually(() -> assertThat(probe.findings()).hasSize(2));
    node.host.end(pid);
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
    cluster.programs.export(
        "PATH", Path.of("operator/bin").toAbsolutePath() + ":" + System.getenv("PATH"));

    assertThat(cluster.kubectl("gpumon", "ps", "-o", "wide", "-n", Workload.NAMESPACE))
        .containsPattern(
            "gpu-node-1 +0 +\\d+ +Pod research/env-all +VisibleDevicesEnv +\\d+s +research/proper"
                + " +python .* Remove NVIDIA_VISIBLE_DEVICES")
        .hasLineCount(2);
    assertThat(
            Kube.SERIALIZATION
                .unmarshal(probe.gpumon("ps", "--since=12h", "-o=json").out(), JsonNode.class)
                .findValuesAsText("owner"))
        .containsExactly("Pod research/env-all", "user ubuntu in session-7.scope");
    assertThat(probe.gpumon("status").out())
        .contains("1 fully seen", "1; gpumon ps lists them", "There is no NVIDIA ClusterPolicy");
    assertThat(agent().values("gpumon_container_memory_used_bytes", "pod_name=proper"))
        .containsExactly(1024.0 * (1 << 20));
    assertThat(agent().values("gpumon_container_sm_utilization_ratio", "pod_name=proper"))
        .containsExactly(0.2);
    assertThat(agent().label("mode", "gpumon_gpu_mode")).containsExactly("Exclusive", "None");
  }

  @Test
  void anXidReachesTheReportWithItsPodAndIsCountedOnceAcrossARestart() {
    probe.awaitCondition("NodesHealthy", "True NoneFailed");
    node.host.logKernel("NVRM: Xid (PCI:0000:1a:00): 48, pid=1, an uncorrectable error");
    probe.awaitCondition("NodesHealthy", "False ChecksFailed");
    assertThat(probe.condition("NodesHealthy").getMessage())
        .contains("GPU 0 reported XID 48 (Double-bit ECC error). Reset the GPU.");
    String writer = probe.report().agentPod();
    cluster.kubectl("delete", "pod", writer, "-n", Chart.NAMESPACE);
    node.host.logKernel("NVRM: Xid (PCI:0000:1a:00): 48, pid=1, another");
    eventually(() -> assertThat(probe.report().agentPod()).isNotEqualTo(writer));
    eventually(
        () ->
            assertThat(probe.report().xids())
                .extracting(xid -> xid.count() + " " + xid.gpuUuid() + " " + xid.pods())
                .containsExactly("2 " + Hardware.uuid(0) + " [research/env-all, research/proper]"));
    assertThat(agent().values("gpumon_xid_errors_total", "xid=48", "action=Reset"))
        .containsExactly(2.0);
  }

  @Test
  void theDriverIsLetGoDuringAnUpgradeAndTheNewOneIsLoadedAfterIt() {
    Process agent = node.agent().process();
    Path maps = Path.of("/proc/" + agent.pid() + "/maps");
    assertThat(Disk.read(maps)).contains("libnvidia-ml");
    cluster.kubectl(
        "label",
        "node",
        Hardware.NODE,
        "nvidia.com/gpu.deploy.device-plugin=paused-for-driver-upgrade");
    eventually(() -> assertThat(Disk.read(maps)).doesNotContain("libnvidia-ml"));
    eventually(
        () ->
            assertThat(probe.condition("FullCoverage").getMessage())
                .contains("released for maintenance"));
    assertThat(agent().values("gpumon_gpu_info")).hasSize(2);
    assertThat(agent().values("gpumon_maintenance")).containsExactly(1.0);
    assertThat(agent().label("result", "gpumon_health_check", "check=GpuDriver"))
        .doesNotContain("fail");

    node.host.driver.add("driver 590.1");
    cluster.kubectl(
        "label", "node", Hardware.NODE, "--overwrite", "nvidia.com/gpu.deploy.device-plugin=true");
    eventually(
        () ->
            assertThat(agent().label("driver_version", "gpumon_gpu_info"))
                .containsExactly("590.1", "590.1"));
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
    assertThat(agent.isAlive()).isTrue();
    assertThat(node.agent().log()).doesNotContain("unloaded while initialized");
  }

  @Test
  void aReportThatARestoreLeftWithNoOwnerGetsItsNodeAgain() {
    cluster.kubectl(
        "patch",
        "gpunodereport",
        Hardware.NODE,
        "--type=merge",
        "--patch=metadata: {ownerReferences: null}");
    int pid = node.host.run(1, "miner", FakeHost.LOGIN);
    eventually(() -> assertThat(probe.findings()).hasSize(2));
    eventually(
        () ->
            assertThat(probe.events("IllegalGpuProcess"))
                .filteredOn(event -> event.getMetadata().getNamespace().equals("default"))
                .isNotEmpty()
                .extracting(event -> event.getMessage())
                .noneMatch(text -> text.contains("miner") || text.contains("ubuntu")));
    node.host.end(pid);
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
    assertThat(
            cluster.kubectl(
                "get",
                "gpunodereport",
                Hardware.NODE,
                "-o=jsonpath={.metadata.ownerReferences[*].kind}"))
        .isEqualTo("Node");
  }

  @Test
  void anExemptionFollowsItsNodesLabels() {
    probe.spec(
        "{agent: {interval: 1s}, illegalProcesses: {gracePeriod: 2s, exemptions: [{name: debug,"
            + " pod: {namespace: research, name: env-all}, nodeSelector: {pool: debug}, reason: It"
            + " profiles}]}}");
    cluster.kubectl("label", "node", Hardware.NODE, "pool=debug");
    eventually(() -> assertThat(probe.findings()).isEmpty());
    cluster.kubectl("label", "node", Hardware.NODE, "pool-");
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
  }

  @Test
  void withTheKubeletDownAGrantStillHolds() {
    node.podResources.close();
    cluster.kubectl("label", "pod", "proper", "-n", Workload.NAMESPACE, "poke=1");
    eventually(() -> assertThat(reasonOfProper()).containsExactly("DeviceUnverified"));
    probe.awaitCondition("FullCoverage", "False BlindSpots");
    assertThat(probe.findings()).isEqualTo(FOUND);
    node.podResources.open();
    eventually(() -> assertThat(reasonOfProper()).containsExactly("Granted"));
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aPodThatTheAgentHasNotHeardOfIsOrphanedOnlyOnceTheApiServerSaysSo() {
    GpumonPod agent = node.agent();
    cluster.stopApiServer();
    node.host.run(1, "python", FakeHost.podGroup(UUID.randomUUID().toString(), "ab".repeat(32)));
    eventually(
        () ->
            assertThat(agent.scrape().values("gpumon_source_up", "source=pods"))
                .containsExactly(0.0));
    throughout(
        3,
        () ->
            assertThat(agent.scrape().label("reason", "gpumon_process_info"))
                .containsExactlyInAnyOrder("Granted", "VisibleDevicesEnv", "PodsUnavailable"));
    cluster.startApiServer();
    eventually(
        () ->
            assertThat(probe.findings())
                .hasSize(2)
                .anyMatch(finding -> finding.startsWith("Orphaned")));
  }

  @Test
  void aPodOnALaterPageOfTheListIsNotTakenForGone() {
    node.heldNodes.add("elsewhere");
    String pod =
        "---\n"
            + "{apiVersion: v1, kind: Pod, metadata: {name: filler-%03d, namespace: default}, spec:"
            + " {nodeName: elsewhere, containers: [{name: main, image: none}]}}\n";
    IntStream.rangeClosed(0, ApiStream.PAGE)
        .forEach(
            i ->
                cluster.client.raw(
                    "/api/v1/namespaces/default/pods",
                    "POST",
                    Kube.SERIALIZATION.unmarshal(pod.formatted(i), JsonNode.class).toString()));
    String last =
        cluster.kubectl("get", "pod", "filler-" + ApiStream.PAGE, "-o=jsonpath={.metadata.uid}");
    try (var watch = new PodWatch(cluster.client, "elsewhere", Clock.systemUTC())) {
      eventually(() -> assertThat(watch.problem()).isNull());
      assertThat(watch.confirmGone(Set.of(last, "deleted"))).containsExactly("deleted");
    }
    cluster.client.raw("/api/v1/namespaces/default/pods?gracePeriodSeconds=0", "DELETE", null);
  }

  /** The writer has a clock of its own here, so that a minute takes no time. */
  @Test
  void aReportThatCannotBeWrittenForAMinuteIsStaleUntilItCanBe() {
    var now = new AtomicReference<>(Instant.now());
    InstantSource time = now::get;
    var view = new NodeView(now.get(), List.of(), List.of(), null, List.of(), List.of(), true);
    try (var missing = new OwnNode(cluster.client, "late");
        var writer =
            new ReportWriter(
                cluster.client,
                missing,
                "late",
                "agent",
                Duration.ofSeconds(10),
                time.withZone(ZoneOffset.UTC))) {
      Runnable poll =
          () ->
              writer.publish(
                  view,
                  new Findings(),
                  Health.State.EMPTY,
                  null,
                  List.of(),
                  VisibleDevicesExposure.unknown(null, "Not read."));
      eventually(() -> assertThat(writer.hasSynced()).isTrue());
      assertThat(writer.takePrevious()).isEmpty();
      poll.run();
      now.set(now.get().plusSeconds(59));
      poll.run();
      assertThat(writer.isStale()).isFalse();
      now.set(now.get().plusSeconds(2));
      assertThat(writer.isStale()).isTrue();

      cluster.apply("test", "{apiVersion: v1, kind: Node, metadata: {name: late}}");
      eventually(
          () -> {
            poll.run();
            assertThat(writer.isStale()).isFalse();
          });
    }
    cluster.kubectl("delete", "gpunodereport/late", "node/late");
  }

  /** Only one poll is played, so only the writer itself can try again. */
  @Test
  void aWriteThatFailsIsTriedAgainBeforeTheNextPoll() {
    cluster.apply("test", "{apiVersion: v1, kind: Node, metadata: {name: retry}}");
    cluster.kubectl(
        "create",
        "clusterrole",
        "reader",
        "--verb=get,list,watch",
        "--resource=nodes,gpunodereports");
    cluster.kubectl("create", "serviceaccount", "retry", "-n", Chart.NAMESPACE);
    cluster.kubectl(
        "create",
        "clusterrolebinding",
        "reader",
        "--clusterrole=reader",
        "--serviceaccount=gpumon:retry");
    Config config =
        new ConfigBuilder(cluster.client.getConfiguration())
            .withOauthToken(
                cluster.kubectl("create", "token", "retry", "-n", Chart.NAMESPACE).strip())
            .build();
    try (KubernetesClient client =
            new KubernetesClientBuilder()
                .withHttpClientFactory(new OkHttpClientFactory())
                .withConfig(config)
                .build();
        var own = new OwnNode(client, "retry");
        var writer =
            new ReportWriter(
                client, own, "retry", "agent", Duration.ofSeconds(10), Clock.systemUTC())) {
      eventually(() -> assertThat(writer.hasSynced() && own.uid().isPresent()).isTrue());
      assertThat(writer.takePrevious()).isEmpty();
      writer.publish(
          new NodeView(Instant.now(), List.of(), List.of(), null, List.of(), List.of(), true),
          new Findings(),
          Health.State.EMPTY,
          null,
          List.of(),
          VisibleDevicesExposure.unknown(null, "Not read."));
      eventually(
          () -> assertThat(probe.refusals()).anyMatch(refusal -> refusal.contains("gpumon:retry")));
      cluster.kubectl(
          "create",
          "clusterrolebinding",
          "writer",
          "--clusterrole=cluster-admin",
          "--serviceaccount=gpumon:retry");
      eventually(
          () ->
              assertThat(
                      cluster.kubectl(
                          "get", "gpunodereport/retry", "-o=jsonpath={.status.agentPod}"))
                  .isEqualTo("agent"));
    }
    cluster.kubectl("delete", "gpunodereport/retry", "node/retry");
  }

  private List<String> reasonOfProper() {
    return agent().label("reason", "gpumon_process_info", "pod_name=proper");
  }

  private Scrape agent() {
    return node.agent().scrape();
  }
}
