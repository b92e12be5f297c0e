package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.agent.gpu.Sysfs;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the CRD's schema and rules refuse, on a real API server. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SchemaTest {
  private ControlPlane cluster;

  @BeforeAll
  void installTheCrds() {
    cluster = ControlPlane.onLoopback();
    cluster.kubectl("create", "-f", "crds");
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all");
  }

  @AfterAll
  void stop() {
    cluster.close();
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
  void theApiServerAndRenderRefuseTheSameMistakes(String name, String spec, String complaint) {
    String yaml =
        "apiVersion: gpumon.dev/v1alpha1\nkind: GpuMonitoring\nmetadata: {name: "
            + name
            + "}\nspec: "
            + spec;

    var applied =
        cluster.tryKubectl(
            yaml, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-");
    var rendered = cluster.programs.attempt(Programs.gpumon(List.of("render", "-f", "-")), yaml);

    assertThat(applied.code()).isNotZero();
    assertThat(applied.err()).contains(complaint);
    assertThat(rendered.code()).isEqualTo(2);
    assertThat(rendered.err())
        .hasLineCount(1)
        .contains(complaint.replace("uplicate", "used twice"));
  }
}
