package dev.gpumon.app.cli.inspect;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Build;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The releases that are in use.
 *
 * @param operator null where it does not say
 * @param agents how many Ready agents have each release
 * @param oldCrds null for someone who may not read CRDs
 */
record Versions(
    String client,
    boolean installed,
    @Nullable String operator,
    Map<String, Long> agents,
    @Nullable List<String> oldCrds) {
  private static final String UNSAID = "not reported";

  static Versions read(KubernetesClient client) {
    if (StoredGpuMonitoring.read(client).isEmpty()) {
      return new Versions(Build.VERSION, false, null, Map.of(), List.of());
    }
    ClusterView view = ClusterView.read(client, StoredNodeReport.VERSIONS, null);
    String operator = view.resource().object().at("/status/version").textValue();
    return new Versions(
        Build.VERSION,
        true,
        operator,
        view.fleet().nodes().stream()
            .flatMap(node -> Stream.ofNullable(node.report()))
            .collect(
                groupingBy(
                    report -> requireNonNullElse(report.agentVersion(), UNSAID),
                    TreeMap::new,
                    counting())),
        oldCrds(client, requireNonNullElse(operator, Build.VERSION)));
  }

  private static @Nullable List<String> oldCrds(KubernetesClient client, String release) {
    try {
      return InstalledCrds.olderThan(release, client);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      return null;
    }
  }

  /** All but the client's, which is printed before the cluster is asked. */
  List<String> lines() {
    if (!installed) {
      return List.of("Operator: this cluster has no GpuMonitoring");
    }
    return List.of(
        "Operator: " + requireNonNullElse(operator, UNSAID + "; it or its CRD is older than 0.2.0"),
        "Agents:   "
            + (agents.isEmpty()
                ? "none is Ready"
                : agents.entrySet().stream()
                    .map(each -> each.getKey() + " on " + Cells.count(each.getValue(), "node"))
                    .collect(joining(", "))),
        "CRDs:     "
            + (oldCrds == null
                ? "you may not read them"
                : oldCrds.isEmpty()
                    ? "current"
                    : "too old for "
                        + requireNonNullElse(operator, client)
                        + ": "
                        + String.join(", ", oldCrds)
                        + ". "
                        + InstalledCrds.FIX));
  }
}
