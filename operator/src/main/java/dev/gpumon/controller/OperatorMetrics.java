package dev.gpumon.controller;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.observability.Metric;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.Counter;
import io.prometheus.client.Gauge;
import io.prometheus.client.Histogram;
import io.prometheus.client.SimpleCollector;
import java.time.Duration;

/** The operator's own metrics. Only the leader reconciles, so only it speaks of the cluster. */
final class OperatorMetrics {
  private final Counter reconciles;
  private final Histogram seconds;
  private final Counter writes;
  private final Gauge nodes;
  private final Gauge exporterPods;

  OperatorMetrics(CollectorRegistry registry) {
    reconciles = named(Counter.build(), Metric.RECONCILES).register(registry);
    seconds = named(Histogram.build(), Metric.RECONCILE_SECONDS).register(registry);
    writes = named(Counter.build(), Metric.WRITES).register(registry);
    nodes = named(Gauge.build(), Metric.NODES).register(registry);
    exporterPods = named(Gauge.build(), Metric.EXPORTER_PODS).register(registry);
  }

  void reconciled(boolean succeeded, Duration took) {
    reconciles.labels(succeeded ? "success" : "error").inc();
    seconds.observe(took.toNanos() / 1e9);
  }

  void wrote() {
    writes.inc();
  }

  void show(GpuMonitoringStatus status) {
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
    nodes.clear();
    exporterPods.clear();
  }

  private static <B extends SimpleCollector.Builder<B, ?>> B named(B builder, Metric metric) {
    return builder
        .name(metric.id())
        .help(metric.help())
        .labelNames(metric.labels().toArray(String[]::new));
  }
}
