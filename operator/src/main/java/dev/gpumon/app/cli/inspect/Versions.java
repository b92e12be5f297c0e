package dev.gpumon.app.cli.inspect;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.gpumon.app.cli.ReportedStatus;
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
 * The releases that are in use, for gpumon version and the bundle. It is printed as JSON.
 *
 * @param operator null if the operator has not reported its release
 * @param agents how many Ready agents have each release
 * @param oldCrds the CRDs that are older than the operator; null if the user may not read CRDs
 */
record Versions(
    String client,
    boolean installed,
    @Nullable String operator,
    Map<String, Long> agents,
    @Nullable List<String> oldCrds) {
  private static final String NOT_REPORTED = "not reported";

  static Versions read(KubernetesClient client) {
    if (StoredGpuMonitoring.read(client).isEmpty()) {
      return new Versions(Build.VERSION, false, null, Map.of(), List.of());
    }
    ClusterView view = ClusterView.read(client, StoredNodeReport.VERSIONS, null);
    String operator = ReportedStatus.of(view.resource()).version();
    return new Versions(
        Build.VERSION,
        true,
        operator,
        countAgents(view),
        readOldCrds(client, requireNonNullElse(operator, Build.VERSION)));
  }

  private static Map<String, Long> countAgents(ClusterView view) {
    return view.fleet().nodes().stream()
        .flatMap(node -> Stream.ofNullable(node.report()))
        .map(report -> requireNonNullElse(report.agentVersion(), NOT_REPORTED))
        .collect(groupingBy(release -> release, TreeMap::new, counting()));
  }

  private static @Nullable List<String> readOldCrds(KubernetesClient client, String release) {
    try {
      return InstalledCrds.olderThan(release, client);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      return null;
    }
  }

  /** Returns a line each for the operator, the agents and the CRDs. */
  List<String> clusterLines() {
    if (!installed) {
      return List.of("Operator: this cluster has no GpuMonitoring");
    }
    return List.of(
        "Operator: "
            + requireNonNullElse(operator, NOT_REPORTED + "; it or its CRD is older than 0.2.0"),
        "Agents:   " + describeAgents(),
        "CRDs:     " + describeCrds());
  }

  private String describeAgents() {
    if (agents.isEmpty()) {
      return "none is Ready";
    }
    return agents.entrySet().stream()
        .map(release -> release.getKey() + " on " + Cells.count(release.getValue(), "node"))
        .collect(joining(", "));
  }

  private String describeCrds() {
    if (oldCrds == null) {
      return "you may not read them";
    }
    if (oldCrds.isEmpty()) {
      return "current";
    }
    return "too old for %s: %s. %s"
        .formatted(
            requireNonNullElse(operator, client), String.join(", ", oldCrds), InstalledCrds.FIX);
  }
}
