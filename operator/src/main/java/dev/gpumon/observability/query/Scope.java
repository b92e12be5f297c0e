package dev.gpumon.observability.query;

import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import java.util.stream.Stream;

/**
 * Which part of the fleet a query is about, and the shapes that keep it true through restarts, GPU
 * sharing and MIG. Values come from dcgm-exporter by UUID; nodes and workloads come only from our
 * series, since the exporter's labels vary with its version and with how it is scraped.
 *
 * @param nodes matchers for every series of the agent
 * @param pool matchers for its node pool
 * @param gpu matchers for a GPU's index
 * @param pods matchers for its pod labels
 * @param uuids matchers that narrow the exporter's series early, for speed alone
 */
public record Scope(String nodes, String pool, String gpu, String pods, String uuids, Care care) {
  /** What is done about a series that has ended and that Prometheus has not marked stale. */
  public enum Care {
    /**
     * It is dropped at once. That takes timestamp(), which is too slow over time for a whole fleet.
     */
    EXACT,
    /** The same, but only for the GPUs that {@code uuids} names one by one. */
    EXACT_FOR_FEW,
    /** It lingers for five minutes, and the larger value counts. */
    ROUGH
  }

  /** For rules. */
  public static final Scope EVERYTHING = new Scope("", "", "", "", "", Care.EXACT);

  public static final String DEVICE = "UUID,GPU_I_ID";
  public static final String POD = "node,pod_namespace,pod_name";

  Scope with(Care other) {
    return new Scope(
        nodes,
        pool,
        gpu,
        pods,
        other == Care.EXACT_FOR_FEW ? uuids.replace(".*", "") : uuids,
        other);
  }

  public static String select(String name, String... matchers) {
    String all = Stream.of(matchers).filter(each -> !each.isEmpty()).collect(joining(","));
    return all.isEmpty() ? name : name + "{" + all + "}";
  }

  /** The agent's series, ended ones included. */
  public String raw(Metric metric, String matchers) {
    return select(
        metric.id(),
        nodes,
        metric.labels().contains("node_pool") ? pool : "",
        metric == Metric.GPU_INFO ? gpu : "",
        metric.labels().contains("pod_name") ? pods : "",
        care == Care.EXACT_FOR_FEW ? uuids : "",
        matchers);
  }

  /** Those that were in their node's latest scrape. */
  public String current(Metric metric, String matchers) {
    String series = raw(metric, matchers);
    return care == Care.EXACT ? "(" + series + " and " + fresh(series) + ")" : series;
  }

  public String current(Metric metric) {
    return current(metric, "");
  }

  /** One series for each set of these labels. */
  public String agent(Metric metric, String by) {
    return care == Care.EXACT_FOR_FEW
        ? newest(raw(metric, ""), by)
        : "max by(" + by + ")(" + current(metric) + ")";
  }

  /** The value 1 for each set of these labels. */
  public String present(Metric metric, String by, String matchers) {
    return "group by("
        + by
        + ")("
        + (care == Care.EXACT ? fresh(raw(metric, matchers)) : raw(metric, matchers))
        + ")";
  }

  public String nodeSet() {
    return "group by(node)(" + raw(Metric.LAST_POLL, "") + ")";
  }

  /**
   * The value 1 for each GPU, with its UUID and these labels. A GPU that moved is on its new node.
   */
  public String gpus(String labels) {
    String info = raw(Metric.GPU_INFO, "");
    return care == Care.EXACT
        ? "group by(UUID," + labels + ")(topk by(UUID)(1, " + fresh(info) + "))"
        : info;
  }

  /** Keeps the selected GPUs of a query by UUID, and adds their node and index. */
  public String located(String byUuid) {
    return "(" + byUuid + ") * on(UUID) group_left(node,gpu) " + gpus("node,gpu");
  }

  /** The exporter's series, ended ones included. */
  public String field(String name, String matchers) {
    return select("DCGM_FI_" + name, uuids, matchers);
  }

  /**
   * A field for each set of labels. Where a shared GPU also has a series for each pod, the largest
   * is its total.
   */
  public String dcgm(String name, String by, String matchers) {
    String series = field(name, matchers);
    return care == Care.ROUGH ? "max by(" + by + ")(" + series + ")" : newest(series, by);
  }

  /** For a series that has no node to go by. */
  public static String newest(String series, String by) {
    return "max by(%2$s)(%1$s and timestamp(%1$s) == on(%2$s) group_left() max by(%2$s)(timestamp(%1$s)))"
        .formatted(series, by);
  }

  private String fresh(String series) {
    return "timestamp("
        + series
        + ") >= on(node) group_left() max by(node)(timestamp("
        + raw(Metric.LAST_POLL, "")
        + "))";
  }
}
