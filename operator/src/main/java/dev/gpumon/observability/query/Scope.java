package dev.gpumon.observability.query;

import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import java.util.List;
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
 * @param uuids a matcher that narrows series early, for speed alone. It ends in .* and names the
 *     selected GPUs if they are few, else their common prefix.
 */
public record Scope(String nodes, String pool, String gpu, String pods, String uuids, Care care) {
  /** What is done about a series that has ended and that Prometheus has not marked stale. */
  public enum Care {
    /** It is dropped at once. */
    EXACT,
    /** The same, and a query gives nothing unless the selected GPUs are few. */
    ONLY_IF_FEW,
    /**
     * It lingers for five minutes, and the larger value counts. Over time, a fleet is too large for
     * more.
     */
    ROUGH
  }

  /** For rules. */
  public static final Scope EVERYTHING = new Scope("", "", "", "", "", Care.EXACT);

  public static final String DEVICE = "UUID,GPU_I_ID";
  public static final String POD = "node,pod_namespace,pod_name";

  public Scope with(Care other) {
    return new Scope(nodes, pool, gpu, pods, uuids, other);
  }

  /** For a source that costs too much over a large selection, where another will do. */
  Scope ifFew() {
    return care == Care.EXACT ? with(Care.ONLY_IF_FEW) : this;
  }

  public static String select(String name, String... matchers) {
    String all = Stream.of(matchers).filter(each -> !each.isEmpty()).collect(joining(","));
    return all.isEmpty() ? name : name + "{" + all + "}";
  }

  /** The agent's series, ended ones included. */
  public String raw(Metric metric, String matchers) {
    List<String> has = metric.labels();
    return select(
        metric.id(),
        nodes,
        has.contains("node_pool") ? pool : "",
        has.contains("gpu") ? gpu : "",
        has.contains("pod_name") ? pods : "",
        care == Care.ONLY_IF_FEW && has.contains("UUID") ? few() : "",
        matchers);
  }

  /**
   * Those of the node's newest agent. timestamp() costs a second read of each series, so one that
   * this agent has stopped giving is looked for only among a few GPUs.
   */
  public String current(Metric metric, String matchers) {
    return care != Care.EXACT
        ? raw(metric, matchers)
        : "("
            + ofNewestAgent(metric, matchers)
            + " unless "
            + against("<", ifFew().raw(metric, matchers))
            + ")";
  }

  String ofNewestAgent(Metric metric, String matchers) {
    return raw(metric, matchers)
        + " and on(node,instance,job) topk by(node)(1, "
        + raw(Metric.LAST_POLL, "")
        + ")";
  }

  public String current(Metric metric) {
    return current(metric, "");
  }

  /** One series for each set of these labels. */
  public String agent(Metric metric, String by) {
    return care == Care.ONLY_IF_FEW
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
    return gpus(labels, "");
  }

  private String gpus(String labels, String matchers) {
    String info = raw(Metric.GPU_INFO, matchers);
    return "group by(UUID,"
        + labels
        + ")(topk by(UUID)(1, "
        + (care == Care.ROUGH ? info : care == Care.EXACT ? fresh(info) : "timestamp(" + info + ")")
        + "))";
  }

  /** Keeps the selected GPUs of a query by UUID, and adds their node and index. */
  public String located(String byUuid) {
    return located(byUuid, "");
  }

  String located(String byUuid, String matchers) {
    return "(" + byUuid + ") * on(UUID) group_left(node,gpu) " + gpus("node,gpu", matchers);
  }

  /** The exporter's series, ended ones included. */
  public String field(String name, String matchers) {
    return select("DCGM_FI_" + name, care == Care.ONLY_IF_FEW ? few() : uuids, matchers);
  }

  /**
   * A field for each set of labels. Where a shared GPU also has a series for each pod, the largest
   * is its total.
   */
  public String dcgm(String name, String by, String matchers) {
    String series = field(name, matchers);
    String rough = "max by(" + by + ")(" + series + ")";
    if (care == Care.EXACT && !uuids.isEmpty()) {
      return "(" + ifFew().dcgm(name, by, matchers) + " or " + rough + ")";
    }
    return care == Care.ROUGH ? rough : newest(series, by);
  }

  /** For a series that has no node to go by. */
  public static String newest(String series, String by) {
    return "max by(%2$s)(%1$s and timestamp(%1$s) == on(%2$s) group_left() max by(%2$s)(timestamp(%1$s)))"
        .formatted(series, by);
  }

  private String few() {
    return uuids.replace(".*", "");
  }

  private String fresh(String series) {
    return against(">=", series);
  }

  /** Compares each series' time with its node's latest scrape. */
  private String against(String comparison, String series) {
    return "timestamp("
        + series
        + ") "
        + comparison
        + " on(node) group_left() max by(node)(timestamp("
        + raw(Metric.LAST_POLL, "")
        + "))";
  }
}
