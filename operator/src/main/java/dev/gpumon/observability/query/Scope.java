package dev.gpumon.observability.query;

import dev.gpumon.base.metrics.Metric;
import java.util.List;

/**
 * The part of the fleet that a query is about, as label matchers. A dashboard's scope refers to its
 * variables. Nodes and workloads are matched only in our own series, because dcgm-exporter's labels
 * vary with its version and with how it is scraped.
 *
 * @param nodes the matchers for a node and its pool. Like the other matchers, it may be empty.
 * @param workload a pattern for a workload's name
 * @param forRule whether the query is for a rule. Then it bridges a gap of one sample, which would
 *     otherwise end an alert.
 */
public record Scope(
    String cluster, String nodes, String gpu, String pods, String workload, boolean forRule) {
  public static final Scope EVERYTHING = new Scope("", "", "", "", "", true);

  // The labels that identify a card, a card or MIG instance, and a pod.
  public static final String CARD = "UUID,node,gpu";
  public static final String DEVICE = "UUID,GPU_I_ID";
  public static final String POD = "node,pod_namespace,pod_name";

  public static Scope forDashboard(String clusterMatcher) {
    return new Scope(clusterMatcher, "", "", "", "", /* forRule= */ false);
  }

  public Scope withNodes(String matchers) {
    return new Scope(cluster, matchers, gpu, pods, workload, forRule);
  }

  public Scope withGpu(String matchers) {
    return new Scope(cluster, nodes, matchers, pods, workload, forRule);
  }

  public Scope withPods(String matchers) {
    return new Scope(cluster, nodes, gpu, matchers, workload, forRule);
  }

  public Scope withWorkload(String pattern) {
    return new Scope(cluster, nodes, gpu, pods, pattern, forRule);
  }

  /** The label workload has the kind before the name. */
  private String workloadMatcher(List<String> labels) {
    if (workload.isEmpty()) {
      return "";
    }
    if (labels.contains("workload")) {
      return "workload=~" + Selector.quoted("(.* )?" + workload);
    }
    return labels.contains("workload_name") ? "workload_name=~" + Selector.quoted(workload) : "";
  }

  /** Selects one of our metrics, with those matchers for which it has the labels. */
  public Selector select(Metric metric) {
    List<String> labels = metric.labels();
    return Selector.of(metric.id())
        .where(
            cluster,
            labels.contains("node") ? nodes : "",
            labels.contains("gpu") ? gpu : "",
            labels.contains("pod_name") ? pods : "",
            workloadMatcher(labels));
  }

  public Query now(Metric metric) {
    return select(metric).now();
  }

  /**
   * Drops the matchers for nodes, for an operand that the other operand already narrows. The list
   * of chosen nodes can be long. A query may hold it twice at most, or stores and proxies refuse
   * it.
   */
  public Scope onAllNodes() {
    return withNodes("");
  }

  /** Keeps the series of the nodes that are chosen and scraped. */
  public Query onNodes(Query byNode) {
    return byNode.on("node").and(now(Metric.LAST_POLL));
  }

  /** Keeps the scope's GPUs in a query that goes by UUID, and adds these labels of each GPU. */
  public Query withGpuLabels(Query byUuid, String labels) {
    return byUuid.on("UUID").groupLeft("*", now(Metric.GPU_INFO).topOne("UUID"), labels);
  }

  public Query withGpuLabels(Query byUuid) {
    return withGpuLabels(byUuid, "node,gpu");
  }
}
