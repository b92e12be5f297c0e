package dev.gpumon.controller;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.CheckResult;
import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.controller.status.Statuses;
import dev.gpumon.observability.Metric;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.Counter;
import io.prometheus.client.Gauge;
import io.prometheus.client.Histogram;
import io.prometheus.client.SimpleCollector;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The operator's own metrics. Only the leader reconciles, so only it speaks of the cluster. */
final class OperatorMetrics {
  private final Counter reconciles;
  private final Histogram seconds;
  private final Counter writes;
  private final Gauge nodes;
  private final Gauge clusterChecks;
  private final Gauge stalled;
  private final Gauge silentNodes;
  private final Gauge exporterPods;

  OperatorMetrics(CollectorRegistry registry) {
    reconciles = named(Counter.build(), Metric.RECONCILES).register(registry);
    seconds = named(Histogram.build(), Metric.RECONCILE_SECONDS).register(registry);
    writes = named(Counter.build(), Metric.WRITES).register(registry);
    nodes = named(Gauge.build(), Metric.NODES).register(registry);
    clusterChecks = named(Gauge.build(), Metric.CLUSTER_CHECK).register(registry);
    stalled = named(Gauge.build(), Metric.STALLED).register(registry);
    silentNodes = named(Gauge.build(), Metric.SILENT_NODES).register(registry);
    exporterPods = named(Gauge.build(), Metric.EXPORTER_PODS).register(registry);
  }

  void reconciled(boolean succeeded, Duration took) {
    reconciles.labels(succeeded ? "success" : "error").inc();
    seconds.observe(took.toNanos() / 1e9);
  }

  void wrote() {
    writes.inc();
  }

  void show(List<CheckResult> checks, Fleet fleet, List<NodeFacts> all) {
    only(
        clusterChecks,
        checks.stream().map(check -> List.of(check.check(), check.result().id())).toList());
    Set<String> silent =
        fleet.nodes().stream()
            .filter(node -> node.report() == null)
            .map(Fleet.Member::name)
            .collect(toSet());
    silentNodes.set(
        (double)
            all.stream()
                .filter(
                    node ->
                        silent.contains(node.name()) && NodeFacts.pause(node.labels()).isEmpty())
                .count());
  }

  /** Clearing it first would let a scrape find it empty, and restart an alert's wait. */
  private static void only(Gauge gauge, List<List<String>> present) {
    present.forEach(labels -> gauge.labels(labels.toArray(String[]::new)).set(1));
    gauge.collect().get(0).samples.stream()
        .map(sample -> sample.labelValues)
        .filter(labels -> !present.contains(labels))
        .forEach(labels -> gauge.remove(labels.toArray(String[]::new)));
  }

  void show(GpuMonitoringStatus status) {
    only(
        stalled,
        Statuses.find(status, Statuses.STALLED).map(stall -> List.of(stall.getReason())).stream()
            .toList());
    GpuMonitoringStatus.Nodes seen = requireNonNull(status.nodes());
    nodes.labels("full").set(seen.fullySeen());
    nodes.labels("partial").set(seen.partlySeen());
    nodes.labels("none").set(seen.notSeen());
    GpuMonitoringStatus.Exporter exporter = status.exporter();
    if (exporter != null && exporter.updatedPods() != null && exporter.totalPods() != null) {
      exporterPods.labels("updated").set(exporter.updatedPods());
      exporterPods.labels("desired").set(exporter.totalPods());
    } else {
      exporterPods.clear();
    }
  }

  void clear() {
    Stream.of(nodes, exporterPods, clusterChecks, stalled, silentNodes).forEach(Gauge::clear);
  }

  private static <B extends SimpleCollector.Builder<B, ?>> B named(B builder, Metric metric) {
    return builder
        .name(metric.id())
        .help(metric.help())
        .labelNames(metric.labels().toArray(String[]::new));
  }
}
