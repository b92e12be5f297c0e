package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.Metric;
import dev.gpumon.observability.query.Scope;

/**
 * A dashboard variable, and the matchers that use it.
 *
 * @param label empty for one that is hidden
 * @param all what All stands for; empty for each of its values
 * @param regex picks the value out of a query's result; empty where the query gives values
 */
record Variable(String name, String label, String query, String all, String regex) {
  static final String IN_CLUSTER = "cluster=~\"$cluster\"";
  private static final String IN_POOL = "node_pool=~\"$node_pool\"";
  private static final String ON_NODE = IN_CLUSTER + ",node=~\"$node\"";
  private static final String IN_NAMESPACE = "pod_namespace=~\"$namespace\"";
  private static final String IS_POD = IN_NAMESPACE + ",pod_name=~\"$pod\"";
  private static final String IS_GPU = "gpu=~\"$gpu\"";
  private static final String BY_UUID = "UUID=~\"${uuid}.*\"";

  static final Scope FLEET = new Scope(ON_NODE, IN_POOL, "", "", BY_UUID, Scope.Care.EXACT);
  static final Scope NODES = new Scope(ON_NODE, IN_POOL, IS_GPU, "", BY_UUID, Scope.Care.EXACT);
  static final Scope PODS = new Scope(ON_NODE, IN_POOL, IS_GPU, IS_POD, BY_UUID, Scope.Care.EXACT);

  static final Variable CLUSTER = values("cluster", "Cluster", Metric.LAST_POLL, "cluster", "");
  static final Variable SLURM_CLUSTER =
      values("cluster", "Cluster", Metric.SLURM_SOURCE_UP, "cluster", "");
  static final Variable POOL =
      values("node_pool", "Node pool", Metric.LAST_POLL, "node_pool", IN_CLUSTER);
  static final Variable NODE =
      values("node", "Node", Metric.LAST_POLL, "node", IN_CLUSTER + "," + IN_POOL);
  static final Variable GPU = values("gpu", "GPU", Metric.GPU_INFO, "gpu", ON_NODE);
  static final Variable NAMESPACE =
      values("namespace", "Namespace", Metric.CONTAINER_MEMORY_USED, "pod_namespace", ON_NODE);
  static final Variable POD =
      values("pod", "Pod", Metric.CONTAINER_MEMORY_USED, "pod_name", ON_NODE + "," + IN_NAMESPACE);

  /**
   * The UUIDs in these series, since the exporter's have no label for a node or pod that we can
   * rely on. Where they would make too long a query, it is the prefix that they share.
   */
  static Variable uuids(String series, String window) {
    String set = "group by(UUID)(last_over_time(" + series + "[" + window + "]))";
    return new Variable(
        "uuid",
        "",
        "query_result("
            + set
            + " unless on() count(count by(UUID)("
            + series
            + ")) > 256 or on() label_replace(vector(1), \"UUID\", \"GPU-\", \"\", \"\"))",
        "",
        "/UUID=\"([^\"]+)\"/");
  }

  /** A step that keeps a chart of every selected GPU to so many points in all. */
  static Variable step() {
    return new Variable(
        "step",
        "",
        "query_result(count_values(\"seconds\", ceil(clamp_min((count("
            + NODES.raw(Metric.GPU_INFO, "")
            + ") or vector(0)) * $__range_s / 200000, 15))))",
        "",
        "/seconds=\"([0-9]+)\"/");
  }

  /** A result to match: a large fleet's passed checks are too many to read. */
  static Variable passes() {
    return new Variable(
        "passes",
        "",
        "query_result(label_replace(count("
            + FLEET.nodeSet()
            + ") <= 32, \"result\", \"pass\", \"\", \"\") or on() label_replace(vector(1),"
            + " \"result\", \"none\", \"\", \"\"))",
        "",
        "/result=\"([a-z]+)\"/");
  }

  boolean hidden() {
    return label.isEmpty();
  }

  private static Variable values(
      String name, String label, Metric metric, String of, String matchers) {
    return new Variable(
        name,
        label,
        "label_values(" + Scope.select(metric.id(), matchers) + ", " + of + ")",
        ".*",
        "");
  }
}
