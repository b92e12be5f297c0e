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
 * The series of one scrape. Values with the same labels are merged, since a repeat fails the whole
 * scrape.
 */
public final class Series {
  private static final String POOL = "node_pool";

  private final Map<Metric, Map<List<String>, Double>> values = new EnumMap<>(Metric.class);

  /** NaN means not known, and gives no series. */
  public void set(Metric metric, List<String> labels, double value) {
    family(metric).put(labels, value);
  }

  /** A sum with an unknown term is unknown. */
  public void add(Metric metric, List<String> labels, double value, double most) {
    family(metric)
        .merge(labels, Math.min(most, value), (one, other) -> Math.min(most, one + other));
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

  /** Every series gets the pool, if there is one, so that a query needs no join to choose by it. */
  public List<MetricFamilySamples> families(String nodePool) {
    List<MetricFamilySamples> families = new ArrayList<>();
    values.forEach(
        (metric, samples) -> {
          List<Sample> known = new ArrayList<>();
          boolean pooled = !nodePool.isEmpty() && !metric.labels().contains(POOL);
          List<String> names = pooled ? with(metric.labels(), POOL) : metric.labels();
          samples.forEach(
              (labels, value) -> {
                if (!value.isNaN()) {
                  known.add(
                      new Sample(
                          metric.id(), names, pooled ? with(labels, nodePool) : labels, value));
                }
              });
          if (!known.isEmpty()) {
            families.add(
                new MetricFamilySamples(
                    metric.id(),
                    metric.id().endsWith("_total") ? Collector.Type.COUNTER : Collector.Type.GAUGE,
                    metric.help(),
                    known));
          }
        });
    return families;
  }

  private Map<List<String>, Double> family(Metric metric) {
    return values.computeIfAbsent(metric, unused -> new LinkedHashMap<>());
  }
}
