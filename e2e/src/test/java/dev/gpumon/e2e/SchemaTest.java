package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.node.gpu.Sysfs;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What the CRD's schema and rules refuse, and the built-in kinds' protobuf, on a real API server.
 */
class SchemaTest extends OnControlPlane {

  @BeforeAll
  void installTheCrds() {

    cluster.crds.installOurs();
    cluster.createNamespaces("default");
  }

  @Test
  void aCordonIsOursOnlyIfWeSetIt() {
    String node =
        "---\n{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {unschedulable: %s}}\n";
    cluster.apply(
        "gpumon-operator",
        node.formatted("ours, annotations: {gpumon.dev/cordoned-for: 'f1,f2'}", true));
    cluster.apply(
        "test",
        node.formatted("theirs", true)
            + node.formatted("sick, labels: {pool: a, empty: ''}", false));
    setStatus(
        "/api/v1/nodes/sick",
        """
        {capacity: {nvidia.com/gpu: 8, cpu: 4}, conditions: [{type: Ready, status: 'True'},
          {type: GpuHealthy, status: 'False', reason: Xid, message: 'GPU 0 – gone'}]}
        """);
    List<NodeFacts> json = FleetSnapshot.NODES.list(cluster.client);
    assertThat(json)
        .extracting(each -> each.marks().cordon())
        .containsExactly(NodeMarks.Cordon.OURS, NodeMarks.Cordon.NONE, NodeMarks.Cordon.THEIRS);
    eventually(
        () ->
            assertThat(FleetSnapshot.NODES.listCached(cluster.client))
                .containsExactlyInAnyOrderElementsOf(json));
  }

  @Test
  void eachWayInWhichAnAgentIsNotReadyHasItsOwnWords() {
    String container =
        "{containerStatuses: [{name: a, image: a, imageID: a, ready: false, restartCount: 1, %s}]}";
    List<String> statuses =
        List.of(
            "{conditions: [{type: Ready, status: 'True'}]}",
            "{conditions: [{type: PodScheduled, status: 'False', message: no memory}]}",
            "{phase: Failed, reason: Evicted}",
            "{phase: Failed, reason: Evicted, message: no disk}",
            container.formatted("state: {running: {}}"),
            container.formatted("state: {waiting: {reason: ErrImagePull, message: not found}}"),
            container.formatted("state: {terminated: {exitCode: -1, reason: Error}}"),
            container.formatted(
                "state: {waiting: {}}, lastState: {terminated: {exitCode: 2, message: bad file}}"),
            "{phase: Running}");
    String waitsFor =
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
            + " {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values:"
            + " [awaited]}]}]}}}";
    cluster.apply(
        "test",
        IntStream.range(0, statuses.size())
            .mapToObj(
                i ->
                    "---\n{apiVersion: v1, kind: Pod, metadata: {name: agent-%d, namespace: default, labels: {%s: %s}}, spec: {%s, containers: [{name: a, image: a}]}}\n"
                        .formatted(
                            i,
                            Names.COMPONENT_LABEL,
                            Names.AGENT_COMPONENT,
                            i == 1 ? waitsFor : "nodeName: sick"))
            .collect(joining()));
    IntStream.range(0, statuses.size())
        .forEach(i -> setStatus("/api/v1/namespaces/default/pods/agent-" + i, statuses.get(i)));
    cluster.kubectl("delete", "pod/agent-8", "--wait=false");

    List<AgentPod> json = AgentPod.in("default").list(cluster.client);
    assertThat(json)
        .extracting(AgentPod::notReadyCause)
        .hasSameSizeAs(statuses)
        .doesNotHaveDuplicates();
    eventually(
        () ->
            assertThat(AgentPod.in("default").listCached(cluster.client))
                .containsExactlyInAnyOrderElementsOf(json));
    assertThatThrownBy(() -> AgentPod.in("default").where("colour=red").listCached(cluster.client))
        .hasMessageContaining("field label not supported: colour");
  }

  private void setStatus(String path, String status) {
    cluster.api.mergePatch(path + "/status", "status: " + status);
  }

  @Test
  void everySampleIsAccepted() {
    cluster.kubectl("create", "namespace", "gpumon");
    assertThat(
            cluster
                .kubectl("create", "--dry-run=server", "-f", "config/samples")
                .lines()
                .filter(line -> line.startsWith("gpumonitoring")))
        .hasSameSizeAs(Sysfs.children(Path.of("config/samples")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          other   | {}                                                                 | must be 'cluster'
          cluster | {agent: {interval: 10ms}}                                          | between 1s and 5m
          cluster | {forwarding: {remoteWrite: {url: 'http://a'}, interval: 6m}}       | between 1s and 5m
          cluster | {agent: {interval: soon}}                                          | spec.agent.interval
          cluster | {health: {maxLoggedInUsers: 99999999999}}                          | maxLoggedInUsers
          cluster | {health: {maxCordoned: -1}}                                        | number of nodes
          cluster | {health: {maxCordoned: 200%}}                                      | number of nodes
          cluster | {forwarding: {remoteWrite: {url: 'http://a', bufferMegabytes: 99999999999}}} | bufferMegabytes
          cluster | {agnet: {}}                                                        | agnet
          cluster | {exporter: {mode: managed}}                                        | Managed
          cluster | {illegalProcesses: {exemptions: [{name: a}]}}                      | exactly one of pod and host
          cluster | {illegalProcesses: {exemptions: [{name: a, host: {systemdUnit: x}}]}} | systemdUnit
          cluster | {illegalProcesses: {exemptions: [{name: a, pod: {namespace: b}, expires: tomorrow}]}} | expires
          cluster | {illegalProcesses: {exemptions: [{name: a, pod: {namespace: b}}, {name: a, pod: {namespace: c}}]}} | uplicate
          cluster | {alerts: {rules: [{name: A, operator: Above, metric: GpuUtilization, threshold: 150}]}} | from 0 to 100
          cluster | {alerts: {rules: [{name: A, operator: Above, metric: NodeCpuPercent, threshold: 1, namespace: a}]}} | has no namespace
          cluster | {alerts: {rules: [{name: A, operator: Above, metric: GpuPower, threshold: 1, labels: {a-b: c}}]}} | letters, digits and underscores
          cluster | {alerts: {rules: [{name: A, operator: Above, metric: GpuPower}]}} | threshold
          cluster | {alerts: {disabledAlerts: [GpuHot]}} | GpuHighTemperature
          cluster | {forwarding: {}} | exactly one of remoteWrite and unifiedAgent
          cluster | {forwarding: {remoteWrite: {url: 'http://a', bufferMegabytes: 100}}} | 500
          cluster | {slurm: {url: 'http://a', user: b}} | tokenSecretRef
          cluster | {prometheus: {labels: {release: not valid}}}                       | spec.prometheus.labels
          """)
  void theApiServerAndRenderRefuseTheSameMistakes(String name, String spec, String error) {
    String yaml =
        "apiVersion: gpumon.dev/v1alpha1\nkind: GpuMonitoring\nmetadata: {name: "
            + name
            + "}\nspec: "
            + spec;

    Path file = Disk.write(cluster.dir.resolve("resource.yaml"), yaml);
    Programs.Result rendered = probe.gpumon("render", "-f", file.toString());

    assertThat(cluster.api.dryRunApply(yaml).error()).contains(error);
    assertThat(rendered.code()).isEqualTo(2);
    assertThat(rendered.err()).hasLineCount(1).contains(error.replace("uplicate", "used twice"));
  }
}
