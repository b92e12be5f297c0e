package dev.gpumon.base.metrics;

import io.prometheus.client.Collector;
import io.prometheus.client.Collector.MetricFamilySamples;
import io.prometheus.client.Collector.MetricFamilySamples.Sample;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Collects the series of one scrape. Values with the same labels are merged, because Prometheus
 * rejects a whole scrape that has a series twice. Not thread-safe.
 */
public final class Series {
  private static final String POOL = "node_pool";

  private final Map<Metric, Map<List<String>, Double>> values = new EnumMap<>(Metric.class);

  /** Sets a value. NaN means that it is not known, and gives no series. */
  public void set(Metric metric, List<String> labels, double value) {
    family(metric).put(labels, value);
  }

  /** Adds to a value, up to {@code max}. If any term is NaN, the sum is not known either. */
  public void add(Metric metric, List<String> labels, double value, double max) {
    family(metric).merge(labels, Math.min(max, value), (one, other) -> Math.min(max, one + other));
  }

  public void addAll(Series other) {
    other.values.forEach((metric, samples) -> family(metric).putAll(samples));
  }

  public static List<String> with(List<String> labels, String... more) {
    List<String> all = new ArrayList<>(labels);
    Collections.addAll(all, more);
    return all;
  }

  public List<MetricFamilySamples> families() {
    return families("");
  }

  /** Gives every series the node's pool, if there is one, so that a query needs no join for it. */
  public List<MetricFamilySamples> families(String nodePool) {
    List<MetricFamilySamples> families = new ArrayList<>();
    for (Metric metric : values.keySet()) {
      List<Sample> samples = knownSamples(metric, nodePool);
      if (!samples.isEmpty()) {
        Collector.Type type =
            metric.id().endsWith("_total") ? Collector.Type.COUNTER : Collector.Type.GAUGE;
        families.add(new MetricFamilySamples(metric.id(), type, metric.help(), samples));
      }
    }
    return families;
  }

  private List<Sample> knownSamples(Metric metric, String nodePool) {
    boolean addPool = !nodePool.isEmpty() && !metric.labels().contains(POOL);
    List<String> names = addPool ? with(metric.labels(), POOL) : metric.labels();
    List<Sample> samples = new ArrayList<>();
    family(metric)
        .forEach(
            (labels, value) -> {
              if (!value.isNaN()) {
                List<String> allLabels = addPool ? with(labels, nodePool) : labels;
                samples.add(new Sample(metric.id(), names, allLabels, value));
              }
            });
    return samples;
  }

  private Map<List<String>, Double> family(Metric metric) {
    return values.computeIfAbsent(metric, unused -> new LinkedHashMap<>());
  }
}
