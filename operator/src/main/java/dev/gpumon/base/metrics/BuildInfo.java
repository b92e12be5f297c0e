package dev.gpumon.base.metrics;

import dev.gpumon.base.Build;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.Gauge;
import org.slf4j.LoggerFactory;

/** Tells the log and Prometheus which release runs. */
public final class BuildInfo {
  private BuildInfo() {}

  public static void announce(String component, CollectorRegistry registry) {
    LoggerFactory.getLogger(BuildInfo.class).info("gpumon {} {}", component, Build.VERSION);
    Gauge.build(Metric.BUILD.id(), Metric.BUILD.help())
        .labelNames(Metric.BUILD.labels().toArray(String[]::new))
        .register(registry)
        .labels(component, Build.VERSION)
        .set(1);
  }
}
