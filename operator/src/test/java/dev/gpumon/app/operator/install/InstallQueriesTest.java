package dev.gpumon.app.operator.install;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.Scene;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the install part keeps of other projects' objects. */
class InstallQueriesTest extends OnMockServer {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          stack | podMetricsEndpoints: [{port: metrics}]                                         | 1
          stack | podMetricsEndpoints: [{targetPort: 9400}]                                      | 1
          stack | podMetricsEndpoints: [{portNumber: 8080, targetPort: 9400}]                    | 0
          stack | podMetricsEndpoints: [{path: /metrics}]                                        | 1
          stack | podMetricsEndpoints: [{port: web}]                                             | 0
          other | podMetricsEndpoints: [{port: metrics}]                                         | 0
          other | podMetricsEndpoints: [{port: metrics}], namespaceSelector: {any: true}         | 1
          other | podMetricsEndpoints: [{port: metrics}], namespaceSelector: {matchNames: [stack]} | 1
          stack | podMetricsEndpoints: [{port: metrics}], selector: {matchLabels: {a: PAD}}      | 0
          stack | podMetricsEndpoints: [{port: metrics}], jobLabel: PAD                          | 1
          """)
  void onlySmallMonitorsThatLookAtTheExporterAreKept(String namespace, String spec, int kept) {
    serve(
        ForeignKind.POD_MONITOR.path(null) + "?",
        "{metadata: {namespace: %s, name: m}, spec: {%s}}"
            .formatted(namespace, spec.replace("PAD", "x".repeat(9000))));

    assertThat(InstallQueries.exporterMonitors(ForeignKind.POD_MONITOR, "stack").list(client))
        .hasSize(kept);
  }

  @Test
  void ourOwnObjectIsKeptWholeButForItsManagedFields() {
    serve(
        ForeignKind.POD_MONITOR.path("gpumon") + "?labelSelector=gpumon.dev%2Fcomponent&",
        "{metadata: {name: m, managedFields: [{manager: us}]}, spec: {selector: {}, limit: 5}}");

    assertThat(
            Kube.SERIALIZATION.asJson(
                InstallQueries.ours(ForeignKind.POD_MONITOR, "gpumon").list(client)))
        .contains("\"kind\":\"PodMonitor\"", "\"spec\":{\"selector\":{},\"limit\":5}")
        .doesNotContain("managedFields");
  }

  @Test
  void thePolicyInForceIsTheOldestThatIsNotIgnored() {
    String owner =
        "{manager: %s, time: '%s', fieldsV1: {'f:spec': {'f:dcgmExporter': {'f:config': {'f:name':"
            + " {}}}}}}";
    serve(
        ForeignKind.CLUSTER_POLICY.path(null) + "?",
        "{metadata: {name: ignored, creationTimestamp: '2020'}, status: {state: ignored}}",
        "{metadata: {name: a-newer, creationTimestamp: '2022'}}",
        "{metadata: {name: used, creationTimestamp: '2021', managedFields: [%s, %s, {manager: status}]}, spec: {dcgmExporter: {config: {name: ''}}, hostPaths: {driverInstallDir: /opt/driver/}}}"
            .formatted(owner.formatted("helm", "1"), owner.formatted(Names.OPERATOR, "2")));

    ClusterPolicy policy = ClusterPolicy.read(client);

    assertThat(policy)
        .extracting(
            ClusterPolicy::name,
            ClusterPolicy::namespace,
            ClusterPolicy::exporterEnabled,
            ClusterPolicy::configName,
            ClusterPolicy::ourManagedFieldsIndex,
            ClusterPolicy::otherOwners,
            ClusterPolicy::lastOtherManager)
        .containsExactly("used", null, true, "", 1, List.of("helm"), "helm");
    assertThat(policy.layout().driverRoot()).isEqualTo("/opt/driver");
  }

  @Test
  void aPolicyThatCannotBeReadIsNotTakenForNoPolicy() {
    serve(
        ForeignKind.CLUSTER_POLICY.path(null) + "?",
        "{metadata: {name: odd}, spec: {dcgmExporter: {config: [1]}}}");

    assertThatThrownBy(() -> ClusterPolicy.read(client))
        .isInstanceOf(NotKnownException.class)
        .hasMessageContaining("ClusterPolicy odd: spec.dcgmExporter.config");
  }

  private void serve(String path, String... items) {
    String list = Scene.yaml("{metadata: {}, items: " + List.of(items) + "}").toString();
    server.expect().withPath(path + "limit=500").andReturn(200, list).always();
  }
}
