package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.Hardware;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What must neither end nor fool an agent. It runs with the DaemonSet's JVM options, and the least
 * heap that they allow.
 */
class AgentStrainTest extends OnSimulatedNode {
  private Process agent;

  @BeforeAll
  void installAmongLargePods() {
    Workload.start(
        cluster,
        IntStream.range(0, 25)
            .mapToObj(
                i ->
                    Workload.pod(
                        "large-" + i,
                        Workload.container("main", Workload.PLAIN_IMAGE)
                            .withCommand("work")
                            .addToEnv(new EnvVar("TEXT", "x".repeat(700_000), null))
                            .build()))
            .toList());
    node.podResources.shareMemory(IntStream.range(0, 8).mapToObj(Hardware::uuid).toList(), 7414);
    new Chart(cluster, 4)
        .install(
            Probe.FAST[0],
            "gpuMonitoring.spec.illegalProcesses.gracePeriod=4s",
            "gpuMonitoring.spec.agent.resources.limits.memory=208Mi");
    agent = node.agent().process();
  }

  @AfterEach
  void theAgentLives() {
    assertThat(agent.isAlive()).isTrue();
    assertThat(node.agent().log())
        .contains("-Xmx48m")
        .doesNotContain("lang.OutOfMemory", "out of memory");
  }

  @Test
  @Order(1)
  void largePodsAndVolcanosIdsAreWatchedLikeAnyOthers() {
    probe.awaitCondition("FullCoverage", "True AllSeen");
    Workload.start(
        cluster,
        List.of(
            Workload.pod(
                "vgpu",
                Workload.container("main", Workload.PLAIN_IMAGE)
                    .withCommand("work")
                    .withNewResources()
                    .addToLimits("volcano.sh/vgpu-number", new Quantity("1"))
                    .endResources()
                    .build())));
    cluster.kubectl(
        "annotate",
        "pod",
        "vgpu",
        "-n",
        Workload.NAMESPACE,
        "volcano.sh/vgpu-ids-new=" + Hardware.uuid(0) + ",NVIDIA,800,0:");
    eventually(
        () ->
            assertThat(metrics().values("gpumon_container_memory_allocated_bytes", "pod_name=vgpu"))
                .containsExactly(8800.0 * (1 << 20)));
    assertThat(
            cluster.audit.requests().stream()
                .filter(request -> request.verb().equals("list"))
                .map(request -> request.requestURI())
                .filter(uri -> uri.contains("spec.nodeName")))
        .isNotEmpty()
        .allMatch(uri -> uri.contains("resourceVersion=0"));
  }

  @Test
  @Order(2)
  void aProgramThatChangesItsPidIsOneFindingWithOneEventThroughABlindSpell() {
    for (int turn = 0; turn < 6; turn++) {
      int pid = node.host.run(1, "hopper", FakeHost.LOGIN);
      eventually(
          () -> assertThat(metrics().values("gpumon_process_info", "pid=" + pid)).hasSize(1));
      node.host.end(pid);
    }
    int last = node.host.run(1, "hopper", FakeHost.LOGIN);
    eventually(
        () ->
            assertThat(probe.report().illegalProcesses())
                .extracting(IllegalProcess::pid)
                .containsExactly(last));
    List<IllegalProcess> found = probe.report().illegalProcesses();

    node.host.driver.add("fault 0 15", "fault 1 15");
    eventually(() -> assertThat(probe.report().coverage()).isEqualTo(NodeStatus.Coverage.NONE));
    assertThat(probe.report().illegalProcesses()).isEqualTo(found);
    node.host.driver.remove("fault.*");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    assertThat(probe.report().illegalProcesses()).isEqualTo(found);
    assertThat(probe.report().endedProcesses()).isEmpty();
    assertThat(probe.events("IllegalGpuProcess")).hasSize(1);
  }

  @Test
  void noFileEndsIt() {
    String spec = "kind: GpuMonitoring\nspec: ";
    for (String text :
        List.of(
            spec + "\n  agent:\n    resources:\n      limits:\n        # memory: 1Gi\n",
            "#" + "x".repeat(1023) + "\uD83D\uDE00\n" + spec,
            spec + "[".repeat(100_000),
            spec + "[" + "{},".repeat(340_000) + "]",
            "\0\0\0\1" + "\u00ff".repeat(99))) {
      int before = node.agent().log().split("reloaded|keeping the last", -1).length;
      node.agent().tamper(text);
      eventually(
          () ->
              assertThat(node.agent().log().split("reloaded|keeping the last", -1))
                  .hasSizeGreaterThan(before));
    }
    assertThat(node.agent().log()).doesNotContain("NullPointer", "IndexOutOf");
    node.agent().tamper(null);
    probe.awaitCondition("FullCoverage", "True AllSeen");
  }

  /** Each client sends so much, and then neither reads nor leaves. */
  @ParameterizedTest
  @ValueSource(strings = {"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n", "GET /metrics HT"})
  void noCrowdOfClientsEndsItOrHoldsUpItsProbe(String request) throws IOException {
    node.host.driver.add(
        IntStream.range(0, 256)
            .mapToObj(i -> "process 0 C " + (50_000 + i) + " 9 -1 -1 1 1 1 1")
            .toArray(String[]::new));
    eventually(() -> assertThat(metrics().values("gpumon_process_info")).hasSize(256));
    String address = node.agent().address();
    List<Socket> clients = new ArrayList<>();
    try {
      while (clients.size() < 200) {
        var client = new Socket();
        clients.add(client);
        client.setReceiveBufferSize(1024);
        client.connect(
            new InetSocketAddress(
                InetAddress.getLoopbackAddress(),
                Integer.parseInt(address.replaceFirst(".*:", ""))));
        client.getOutputStream().write(request.getBytes(UTF_8));
      }
      throughout(4, () -> assertThat(Http.get(address, "/healthz")).isPresent());
      eventually(() -> assertThat(metrics().values("gpumon_process_info")).hasSize(256));
    } finally {
      for (Socket client : clients) {
        client.close();
      }
      node.host.driver.remove("process 0 C 50.*");
    }
  }

  private Scrape metrics() {
    return node.agent().scrape();
  }
}
