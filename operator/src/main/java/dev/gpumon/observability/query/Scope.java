package dev.gpumon.observability.query;

import dev.gpumon.base.metrics.Metric;
import java.util.List;

/**
 * Which part of the fleet a query is about. Nodes and workloads come only from our own series,
 * since the exporter's labels vary with its version and with how it is scraped.
 *
 * @param nodes matchers for a node and its pool
 * @param forRule whether a gap of one sample would end an alert
 */
public record Scope(String cluster, String nodes, String gpu, String pods, boolean forRule) {
  public static final Scope EVERYTHING = new Scope("", "", "", "", true);

  public static final String CARD = "UUID,node,gpu";
  public static final String DEVICE = "UUID,GPU_I_ID";
  public static final String POD = "node,pod_namespace,pod_name";

  public Selector select(Metric metric) {
    List<String> has = metric.labels();
    return Selector.of(metric.id())
        .where(
            cluster,
            has.contains("node") ? nodes : "",
            has.contains("gpu") ? gpu : "",
            has.contains("pod_name") ? pods : "");
  }

  public Query now(Metric metric) {
    return select(metric).now();
  }

  /**
   * For an operand that another one narrows. A query names the chosen nodes twice at most, so that
   * it stays within what stores and proxies take.
   */
  public Scope anyNode() {
    return new Scope(cluster, "", gpu, pods, forRule);
  }

  /** Keeps the series of the nodes that are chosen and scraped. */
  public Query onNodes(Query byNode) {
    return byNode.on("node").and(now(Metric.LAST_POLL));
  }

  /** Keeps the chosen GPUs of a query by UUID, and gives them these labels. */
  public Query located(Query byUuid, String labels) {
    return byUuid.on("UUID").many("*", now(Metric.GPU_INFO).largest("UUID"), labels);
  }

  public Query located(Query byUuid) {
    return located(byUuid, "node,gpu");
  }
}
