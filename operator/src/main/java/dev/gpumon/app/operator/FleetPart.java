package dev.gpumon.app.operator;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.base.Timings;
import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.FleetWatch;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.health.operator.ClusterHealth;
import dev.gpumon.health.operator.ClusterProbe;
import dev.gpumon.health.operator.NodeActionsPart;
import dev.gpumon.health.operator.NodePlan;
import dev.gpumon.illegal.operator.NodeEvents;
import dev.gpumon.reconcile.Follower;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The sum of the reports, and the cluster's checks. It reads only memory, so it never waits. For
 * one thread.
 */
final class FleetPart {
  /** What it came to, and what the others need of it. */
  record Seen(
      Result<Fleet> fleet,
      Result<List<CheckResult>> cluster,
      Result<NodePlan> actions,
      AgentScrapes witnesses,
      List<NodeFacts> nodes,
      Result<Follower.Input> forFollowers) {}

  private final KubernetesClient client;
  private final String namespace;
  private final Runnable onChange;
  private final NodeEvents nodePart;
  private final NodeActionsPart actions;
  private final ClusterProbe probe;
  private @Nullable FleetWatch watch;

  FleetPart(
      KubernetesClient client,
      String namespace,
      NodeEvents nodePart,
      NodeActionsPart actions,
      Clock clock,
      Timings timings,
      Runnable onChange) {
    this.actions = actions;
    this.client = client;
    this.namespace = namespace;
    this.nodePart = nodePart;
    this.onChange = onChange;
    this.probe = new ClusterProbe(client, clock, timings.clusterCheckInterval(), onChange);
  }

  /** The watches start with the first call, so a standby holds nothing. */
  Seen run(StoredGpuMonitoring resource) {
    if (watch == null) {
      watch = new FleetWatch(client, namespace, onChange, nodePart::reportChanged);
    }
    FleetWatch current = watch;
    if (current.loading()) {
      return new Seen(
          new Result.Starting<>(),
          new Result.Starting<>(),
          new Result.Starting<>(),
          AgentScrapes.LOADING,
          List.of(),
          new Result.Starting<>());
    }
    List<NodeFacts> nodes = Result.of(current::nodes).known().orElse(List.of());
    Result<FleetSnapshot> census = Result.of(current::census);
    Result<Fleet> fleet =
        census.then(
            all -> {
              nodePart.startOnce(current, all);
              return all.fleet(resource.nodes());
            });
    Result<List<CheckResult>> cluster =
        Result.of(
            () -> {
              Set<HealthSpec.Check> disabled = resource.disabledChecks();
              return ClusterHealth.checks(
                  current.nodes(),
                  probe.latest(disabled, resource.nodes().extraResources()),
                  disabled);
            });
    return new Seen(
        fleet,
        cluster,
        fleet.then(known -> actions.run(resource, census.known().orElseThrow(), known)),
        witnesses(census, fleet, nodes),
        nodes,
        fleet.then(known -> new Follower.Input(resource, census.known().orElseThrow(), known)));
  }

  /** A rollback needs the agents' word even while the spec is invalid. */
  private static AgentScrapes witnesses(
      Result<FleetSnapshot> census, Result<Fleet> fleet, List<NodeFacts> nodes) {
    Result<Fleet> heard =
        fleet instanceof Result.Invalid ? census.then(all -> all.fleet(GpuNodes.DEFAULT)) : fleet;
    return heard instanceof Result.Failed<Fleet> failed
        ? AgentScrapes.failed(failed.cause())
        : AgentScrapes.of(nodes, heard.known().orElseThrow());
  }
}
