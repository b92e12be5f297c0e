package dev.gpumon.node.pods;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.Threads;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.node.StubApiServer;
import java.time.Clock;
import java.time.Duration;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PodWatchTest {
  private static final String PLAIN =
      "{metadata: {name: plain, uid: plain}, spec: {containers: [{name: main}]}}";

  private StubApiServer server;
  private PodWatch watch;

  @AfterEach
  void stop() {
    watch.close();
    server.close();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: many}}}]}",
        "spec: {containers: [{name: main, env: {a: b}}]}",
        "status: {startTime: '+300000-01-01T00:00:00Z'}"
      })
  void aPodThatCannotBeReadIsABlindSpotAndIsNeverTakenForGone(String fields) throws Exception {
    start("{metadata: {name: odd, uid: odd}, " + fields + "}", PLAIN);

    assertThat(watch.pods()).extracting(NodePod::name).containsExactly("plain");
    assertThat(watch.problem()).startsWith("cannot read 1 of this node's pods");
    assertThat(watch.confirmGone(Set.of("odd", "deleted"))).containsExactly("deleted");
  }

  @Test
  void noCommandLineOrEnvironmentValueIsKept() throws Exception {
    start(
        "{metadata: {name: a, uid: a, annotations: {last-applied: hunter2}}, spec: {containers:"
            + " [{name: main, command: [hunter2], args: [hunter2], env: [{name: TOKEN, value:"
            + " hunter2}, {name: NVIDIA_VISIBLE_DEVICES, value: hunter2}]}]}}");

    assertThat(watch.pods().toString()).contains("NAMES_DEVICES").doesNotContain("hunter2");
  }

  @Test
  void aPaddedPodIsCutDownAndKeepsItsRunningContainerAndItsGpuLabel() throws Exception {
    start(
        "{metadata: {name: a, uid: a, labels: {%s, runai-gpu-group: g}}, spec: {containers: [%s]}, status: {containerStatuses: [{name: c499, containerID: 'containerd://abc'}]}}"
            .formatted(repeated("label%d: x"), repeated("{name: c%d}")));

    NodePod pod = watch.pods().get(0);
    assertThat(pod.labels()).hasSize(128).containsKey("runai-gpu-group");
    assertThat(pod.containers())
        .hasSize(128)
        .flatExtracting(NodePod.Container::ids)
        .containsExactly("abc");
  }

  @Test
  void onlyAnExporterInTheGivenNamespaceCounts() throws Exception {
    String exporter =
        "{metadata: {name: e, uid: %1$s, namespace: %1$s, labels: {app: nvidia-dcgm-exporter}},"
            + " spec: {volumes: [{name: metrics-config, configMap: {name: fields}}], containers:"
            + " [{name: a, ports: [{name: metrics, containerPort: %2$d}]}]}, status: {podIP:"
            + " 127.0.0.1, conditions: [{type: Ready, status: 'True'}]}}";
    start(exporter.formatted("gpu-operator", 9401), exporter.formatted("tenant", 80), PLAIN);

    assertThat(watch.exporter("gpu-operator").orElseThrow())
        .extracting(ExporterPod::address, ExporterPod::configMap, ExporterPod::ready)
        .containsExactly("127.0.0.1:9401", "fields", true);
    assertThat(watch.exporter("default")).isEmpty();
  }

  private static String repeated(String format) {
    return IntStream.range(0, 500).mapToObj(format::formatted).collect(joining(", "));
  }

  private void start(String... pods) throws Exception {
    server = new StubApiServer(request -> StubApiServer.list(pods));
    watch = new PodWatch(server.client, "node", Clock.systemUTC());
    assertThat(Threads.await(Duration.ofSeconds(30), watch::hasSynced)).isTrue();
  }
}
