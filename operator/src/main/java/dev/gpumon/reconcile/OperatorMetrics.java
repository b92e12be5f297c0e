package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.operator.status.Results;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.fleet.Fleet;
import io.prometheus.client.Collector;
import io.prometheus.client.Collector.MetricFamilySamples;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.Counter;
import io.prometheus.client.Histogram;
import io.prometheus.client.SimpleCollector;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The operator's own metrics. Only the leader reconciles, so only it speaks of the cluster, and
 * only of what it knows.
 */
public final class OperatorMetrics extends Collector {
  /** Several reconciles should have ended within this time. */
  private static final Duration STALE = Duration.ofSeconds(55);

  private record Shown(Series series, Set<String> parts, Instant at) {}

  private final Counter reconciles;
  private final Histogram seconds;
  private final Counter writes;
  private final Clock clock;
  private volatile @Nullable Shown shown;
  private volatile @Nullable Instant unwrittenSince;

  public OperatorMetrics(CollectorRegistry registry, Clock clock) {
    this.clock = clock;
    reconciles = named(Counter.build(), Metric.RECONCILES).register(registry);
    seconds = named(Histogram.build(), Metric.RECONCILE_SECONDS).register(registry);
    writes = named(Counter.build(), Metric.WRITES).register(registry);
  }

  public void reconciled(boolean succeeded, Duration took) {
    reconciles.labels(succeeded ? "success" : "error").inc();
    seconds.observe(took.toNanos() / 1e9);
  }

  public void wrote() {
    writes.inc();
  }

  /** Says whether the stored status is what we have found. */
  public void statusIsCurrent(boolean current) {
    unwrittenSince = current ? null : requireNonNullElse(unwrittenSince, clock.instant());
  }

  /** False once the stored status has been left behind for too long to be believed. */
  public boolean statusHolds() {
    Shown last = shown;
    Instant since = unwrittenSince;
    return (last == null || isFresh(last))
        && (since == null || clock.instant().isBefore(since.plusSeconds(30)));
  }

  public void show(Results results, GpuMonitoringStatus status, List<NodeFacts> nodes) {
    var out = new Series();
    results
        .byPart()
        .forEach(
            (part, result) ->
                out.set(
                    Metric.PART_UP,
                    List.of(part),
                    result instanceof Result.Starting
                        ? Double.NaN
                        : result.known().isPresent() ? 1 : 0));
    results
        .cluster()
        .known()
        .orElse(List.of())
        .forEach(
            check -> out.set(Metric.CLUSTER_CHECK, List.of(check.check(), check.result().id()), 1));
    Statuses.find(status, Statuses.STALLED)
        .ifPresent(stall -> out.set(Metric.STALLED, List.of(stall.getReason()), 1));
    results
        .fleet()
        .known()
        .ifPresent(
            fleet -> {
              out.set(Metric.NODES, List.of("full"), fleet.count(NodeStatus.Coverage.FULL));
              out.set(Metric.NODES, List.of("partial"), fleet.count(NodeStatus.Coverage.PARTIAL));
              out.set(Metric.NODES, List.of("none"), fleet.count(NodeStatus.Coverage.NONE));
              Set<String> silent =
                  fleet.nodes().stream()
                      .filter(node -> node.report() == null)
                      .map(Fleet.Member::name)
                      .collect(toSet());
              out.set(
                  Metric.SILENT_NODES,
                  List.of(),
                  (double)
                      nodes.stream()
                          .filter(
                              node ->
                                  silent.contains(node.name())
                                      && NodeFacts.pause(node.labels()).isEmpty())
                          .count());
            });
    results
        .actions()
        .known()
        .filter(plan -> plan.mode() == NodeActions.Cordon)
        .ifPresent(
            plan -> {
              out.set(Metric.CORDONS, List.of("cordoned"), plan.cordoned());
              out.set(Metric.CORDONS, List.of("held_back"), plan.heldBack().size());
            });
    Optional<GpuMonitoringStatus.Exporter> exporter = Optional.ofNullable(status.exporter());
    exporter
        .map(GpuMonitoringStatus.Exporter::updatedPods)
        .ifPresent(pods -> out.set(Metric.EXPORTER_PODS, List.of("updated"), pods));
    exporter
        .map(GpuMonitoringStatus.Exporter::totalPods)
        .ifPresent(pods -> out.set(Metric.EXPORTER_PODS, List.of("desired"), pods));
    shown = new Shown(out, results.byPart().keySet(), clock.instant());
  }

  public void clear() {
    shown = null;
    unwrittenSince = null;
  }

  @Override
  public List<MetricFamilySamples> collect() {
    Shown last = shown;
    var out = new Series();
    if (last != null) {
      if (isFresh(last)) {
        out.addAll(last.series());
      } else {
        last.parts().forEach(part -> out.set(Metric.PART_UP, List.of(part), 0));
      }
      out.set(Metric.PART_UP, List.of("status"), statusHolds() ? 1 : 0);
    }
    return out.families();
  }

  private boolean isFresh(Shown last) {
    return clock.instant().isBefore(last.at().plus(STALE));
  }

  private static <B extends SimpleCollector.Builder<B, ?>> B named(B builder, Metric metric) {
    return builder
        .name(metric.id())
        .help(metric.help())
        .labelNames(metric.labels().toArray(String[]::new));
  }
}
