package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import io.prometheus.client.Collector;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.Counter;
import io.prometheus.client.Histogram;
import io.prometheus.client.SimpleCollector;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The operator's own metrics, and the parts' samples from the last reconcile. Only the leader
 * reconciles, so any other replica has no series about the cluster. A figure that is not known has
 * no series either.
 */
public final class OperatorMetrics extends Collector {
  /** Several reconciles should have ended within this time. */
  private static final Duration STALE_AFTER = Duration.ofSeconds(55);

  /** How long the stored status may differ from what we have found. */
  private static final Duration MAX_STATUS_LAG = Duration.ofSeconds(30);

  private record LastReconcile(Series series, List<String> parts, Instant at) {}

  private final Counter reconciles;
  private final Histogram seconds;
  private final Counter writes;
  private final InstantSource clock;
  private volatile @Nullable LastReconcile last;
  private volatile @Nullable Instant statusUnwrittenSince;

  public OperatorMetrics(CollectorRegistry registry, InstantSource clock) {
    this.clock = clock;
    reconciles = named(Counter.build(), Metric.RECONCILES).register(registry);
    seconds = named(Histogram.build(), Metric.RECONCILE_SECONDS).register(registry);
    writes = named(Counter.build(), Metric.WRITES).register(registry);
  }

  public void countReconcile(boolean succeeded, Duration took) {
    reconciles.labels(succeeded ? "success" : "error").inc();
    seconds.observe(took.toNanos() / 1e9);
  }

  public void countWrite() {
    writes.inc();
  }

  /** Records whether the stored status now is what we have found. */
  public void setStatusWritten(boolean written) {
    statusUnwrittenSince =
        written ? null : requireNonNullElse(statusUnwrittenSince, clock.instant());
  }

  /** False once the stored status has been out of date for too long to be trusted. */
  public boolean isStatusCurrent() {
    LastReconcile reconcile = last;
    Instant since = statusUnwrittenSince;
    return (reconcile == null || isFresh(reconcile))
        && (since == null || clock.instant().isBefore(since.plus(MAX_STATUS_LAG)));
  }

  /** Replaces all series about the cluster. */
  public void update(PartResults results, GpuMonitoringStatus status) {
    var series = new Series();
    List<String> parts = new ArrayList<>();
    for (PartResults.Entry entry : results.entries()) {
      if (entry.part().schedule() != Part.Schedule.WORKER) {
        parts.add(entry.part().name());
        series.set(Metric.PART_UP, List.of(entry.part().name()), up(entry.result()));
      }
    }
    results
        .reports()
        .flatMap(report -> report.samples().stream())
        .forEach(sample -> series.set(sample.metric(), sample.labels(), sample.value()));
    addStatus(series, status);
    last = new LastReconcile(series, parts, clock.instant());
  }

  /** Removes all series about the cluster, because there is no GpuMonitoring. */
  public void clear() {
    last = null;
    statusUnwrittenSince = null;
  }

  @Override
  public List<MetricFamilySamples> collect() {
    LastReconcile reconcile = last;
    var series = new Series();
    if (reconcile != null) {
      if (isFresh(reconcile)) {
        series.addAll(reconcile.series());
      } else {
        reconcile.parts().forEach(part -> series.set(Metric.PART_UP, List.of(part), 0));
      }
      series.set(Metric.PART_UP, List.of("status"), isStatusCurrent() ? 1 : 0);
    }
    return series.families();
  }

  private static double up(Result<?> result) {
    if (result instanceof Result.Starting) {
      return Double.NaN;
    }
    return result.known().isPresent() ? 1 : 0;
  }

  private static void addStatus(Series series, GpuMonitoringStatus status) {
    Stream.ofNullable(status.conditions())
        .flatMap(List::stream)
        .filter(condition -> condition.getType().equals(ConditionUpdate.STALLED))
        .forEach(stall -> series.set(Metric.STALLED, List.of(stall.getReason()), 1));
    Optional<GpuMonitoringStatus.Exporter> exporter = Optional.ofNullable(status.exporter());
    exporter
        .map(GpuMonitoringStatus.Exporter::updatedPods)
        .ifPresent(pods -> series.set(Metric.EXPORTER_PODS, List.of("updated"), pods));
    exporter
        .map(GpuMonitoringStatus.Exporter::totalPods)
        .ifPresent(pods -> series.set(Metric.EXPORTER_PODS, List.of("desired"), pods));
  }

  private boolean isFresh(LastReconcile reconcile) {
    return clock.instant().isBefore(reconcile.at().plus(STALE_AFTER));
  }

  private static <B extends SimpleCollector.Builder<B, ?>> B named(B builder, Metric metric) {
    return builder
        .name(metric.id())
        .help(metric.help())
        .labelNames(metric.labels().toArray(String[]::new));
  }
}
