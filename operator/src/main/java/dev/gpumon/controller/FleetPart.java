package dev.gpumon.controller;

import dev.gpumon.api.CheckResult;
import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuNodes;
import dev.gpumon.api.HealthSpec;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.controller.node.NodeEvents;
import dev.gpumon.controller.observe.ClusterProbe;
import dev.gpumon.controller.observe.FleetWatch;
import dev.gpumon.controller.observe.Witnesses;
import dev.gpumon.controller.plan.node.NodePlan;
import dev.gpumon.controller.status.ClusterHealth;
import dev.gpumon.controller.status.Result;
import dev.gpumon.fleet.Census;
import dev.gpumon.fleet.Monitoring;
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
      Witnesses witnesses,
      List<NodeFacts> nodes,
      Result<Follower.Input> forFollowers) {}

  private final KubernetesClient client;
  private final String namespace;
  private final Runnable onChange;
  private final NodeEvents nodePart;
  private final ActionsPart actions;
  private final ClusterProbe probe;
  private @Nullable FleetWatch watch;

  FleetPart(
      KubernetesClient client,
      String namespace,
      NodeEvents nodePart,
      ActionsPart actions,
      Clock clock,
      Runnable onChange) {
    this.actions = actions;
    this.client = client;
    this.namespace = namespace;
    this.nodePart = nodePart;
    this.onChange = onChange;
    this.probe = new ClusterProbe(client, clock, onChange);
  }

  /** The watches start with the first call, so a standby holds nothing. */
  Seen run(Monitoring resource) {
    if (watch == null) {
      watch = new FleetWatch(client, namespace, onChange, nodePart::reportChanged);
    }
    FleetWatch current = watch;
    if (current.loading()) {
      return new Seen(
          new Result.Starting<>(),
          new Result.Starting<>(),
          new Result.Starting<>(),
          Witnesses.LOADING,
          List.of(),
          new Result.Starting<>());
    }
    List<NodeFacts> nodes = Result.of(current::nodes).known().orElse(List.of());
    Result<Census> census = Result.of(current::census);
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
  private static Witnesses witnesses(
      Result<Census> census, Result<Fleet> fleet, List<NodeFacts> nodes) {
    Result<Fleet> heard =
        fleet instanceof Result.Invalid ? census.then(all -> all.fleet(GpuNodes.DEFAULT)) : fleet;
    return heard instanceof Result.Failed<Fleet> failed
        ? Witnesses.failed(failed.cause())
        : Witnesses.of(nodes, heard.known().orElseThrow());
  }
}
