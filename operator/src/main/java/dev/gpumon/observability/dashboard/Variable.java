package dev.gpumon.observability.dashboard;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;

/** A dashboard variable that lists a label's values, and the scopes that use it. */
record Variable(String name, String label, String query) {
  static final String IN_CLUSTER = "cluster=~\"$cluster\"";
  private static final String IN_POOL = "node_pool=~\"$node_pool\"";
  private static final String ON_NODE = IN_POOL + ",node=~\"$node\"";
  private static final String IN_NAMESPACE = "pod_namespace=~\"$namespace\"";
  private static final String IS_GPU = "gpu=~\"$gpu\"";

  static final Scope WHOLE = new Scope(IN_CLUSTER, "", "", "", false);
  static final Scope FLEET = new Scope(IN_CLUSTER, ON_NODE, "", "", false);
  static final Scope NODES = new Scope(IN_CLUSTER, ON_NODE, IS_GPU, "", false);
  static final Scope PODS =
      new Scope(IN_CLUSTER, ON_NODE, IS_GPU, IN_NAMESPACE + ",pod_name=~\"$pod\"", false);

  static final Variable CLUSTER =
      values("cluster", "Cluster", Selector.of(Metric.LAST_POLL.id()), "cluster");
  static final Variable SLURM_CLUSTER =
      values("cluster", "Cluster", Selector.of(Metric.SLURM_SOURCE_UP.id()), "cluster");
  static final Variable POOL =
      values("node_pool", "Node pool", WHOLE.select(Metric.LAST_POLL), "node_pool");
  static final Variable NODE =
      values("node", "Node", WHOLE.select(Metric.LAST_POLL).where(IN_POOL), "node");
  static final Variable GPU = values("gpu", "GPU", FLEET.select(Metric.GPU_INFO), "gpu");
  static final Variable NAMESPACE =
      values("namespace", "Namespace", FLEET.select(Metric.CONTAINER_MEMORY_USED), "pod_namespace");
  static final Variable POD =
      values(
          "pod", "Pod", FLEET.select(Metric.CONTAINER_MEMORY_USED).where(IN_NAMESPACE), "pod_name");

  private static Variable values(String name, String label, Selector series, String of) {
    return new Variable(name, label, series.now().call("label_values", of).text());
  }
}
