package dev.gpumon.app.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.health.agent.Health;
import dev.gpumon.health.agent.HealthMetrics;
import dev.gpumon.holders.agent.HolderMetrics;
import dev.gpumon.ledger.agent.Meter;
import dev.gpumon.node.NodeMetrics;
import dev.gpumon.node.NodeView;
import io.prometheus.client.Collector;
import io.prometheus.client.Collector.MetricFamilySamples;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Serves the last poll as the agent's Prometheus metrics. Each feature writes its own series, and
 * {@link #collect} calls them in turn.
 */
public final class AgentMetrics extends Collector {

  private record LastPoll(NodeView view, Health.State health, String nodePool, long polls) {}

  public final LivePages pages = new LivePages();
  public final Meter meter;

  private final String node;
  private volatile @Nullable LastPoll lastPoll;
  private volatile @Nullable ExporterScrape exporter;
  private volatile @Nullable VisibleDevicesExposure exposure;

  public AgentMetrics(String node) {
    this(node, System::nanoTime);
  }

  public AgentMetrics(String node, LongSupplier nanoTime) {
    this.node = node;
    this.meter = new Meter(node, nanoTime);
  }

  public void show(NodeView view, Health.State health, String nodePool) {
    LastPoll last = lastPoll;
    lastPoll = new LastPoll(view, health, nodePool, last == null ? 1 : last.polls() + 1);
  }

  public void showExposure(VisibleDevicesExposure found) {
    exposure = found;
  }

  public void showExporter(@Nullable ExporterScrape scrape) {
    exporter = scrape;
  }

  @Override
  public List<MetricFamilySamples> collect() {
    LastPoll last = lastPoll;
    var out = new Series();
    if (last != null) {
      NodeView view = last.view();
      out.set(Metric.POLLS, List.of(node), (double) last.polls());
      out.set(
          Metric.LAST_POLL, List.of(node, last.nodePool()), view.time().toEpochMilli() / 1000.0);
      NodeMetrics.write(node, last.nodePool(), view, out);
      Optional.ofNullable(exporter)
          .ifPresent(
              scrape -> out.set(Metric.EXPORTER_STATE, List.of(node, scrape.result().id()), 1));
      Optional.ofNullable(exposure)
          .ifPresent(
              found ->
                  out.set(
                      Metric.VISIBLE_DEVICES_EXPOSURE,
                      List.of(node, found.grantsTo().name(), requireNonNullElse(found.file(), "")),
                      1));

      HolderMetrics.write(node, pages.usages(), view.processes(), out);
      meter.write(out);
      HealthMetrics.write(node, last.health(), view.gpus(), out);
    }
    return out.families(last == null ? "" : last.nodePool());
  }
}
