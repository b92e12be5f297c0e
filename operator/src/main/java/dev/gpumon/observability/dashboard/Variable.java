package dev.gpumon.observability.dashboard;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;

/**
 * A drop-down at the top of a dashboard, which lists the values of a label. This class also has the
 * scopes that apply these variables to queries.
 *
 * @param label the text beside the drop-down
 */
record Variable(String name, String label, String query) {
  static final String IN_CLUSTER = "cluster=~\"$cluster\"";
  private static final String IN_POOL = "node_pool=~\"$node_pool\"";
  private static final String ON_NODE = IN_POOL + ",node=~\"$node\"";
  private static final String IN_NAMESPACE = "pod_namespace=~\"$namespace\"";
  private static final String IS_GPU = "gpu=~\"$gpu\"";

  // Each scope obeys the variables of the one before it, and more.
  static final Scope CLUSTER_SCOPE = Scope.forDashboard(IN_CLUSTER);
  static final Scope NODE_SCOPE = CLUSTER_SCOPE.withNodes(ON_NODE);
  static final Scope GPU_SCOPE = NODE_SCOPE.withGpu(IS_GPU);
  static final Scope POD_SCOPE =
      GPU_SCOPE.withPods(IN_NAMESPACE + ",pod_name=~\"$pod\"").withWorkload("$workload");

  static final Variable CLUSTER =
      values("cluster", "Cluster", Selector.of(Metric.LAST_POLL.id()), "cluster");
  static final Variable SLURM_CLUSTER =
      values("cluster", "Cluster", Selector.of(Metric.SLURM_SOURCE_UP.id()), "cluster");
  static final Variable POOL =
      values("node_pool", "Node pool", CLUSTER_SCOPE.select(Metric.LAST_POLL), "node_pool");
  static final Variable NODE =
      values("node", "Node", CLUSTER_SCOPE.select(Metric.LAST_POLL).where(IN_POOL), "node");
  static final Variable GPU = values("gpu", "GPU", NODE_SCOPE.select(Metric.GPU_INFO), "gpu");
  static final Variable NAMESPACE =
      values(
          "namespace",
          "Namespace",
          NODE_SCOPE.select(Metric.CONTAINER_MEMORY_USED),
          "pod_namespace");
  static final Variable WORKLOAD =
      values(
          "workload",
          "Workload",
          NODE_SCOPE.select(Metric.CONTAINER_MEMORY_USED).where(IN_NAMESPACE),
          "workload_name");
  static final Variable POD =
      values(
          "pod",
          "Pod",
          NODE_SCOPE
              .select(Metric.CONTAINER_MEMORY_USED)
              .where(IN_NAMESPACE, "workload_name=~\"$workload\""),
          "pod_name");

  private static Variable values(String name, String label, Selector series, String of) {
    return new Variable(name, label, series.now().call("label_values", of).text());
  }
}
