package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.COUNT;

import dev.gpumon.base.metrics.Metric;

/** The dashboards' queries over the operator's counts, which are of a whole cluster. */
public record CapacitySignals(Scope scope) {

  /** {@code state} is one of gpumon_capacity_gpus, and {@code by} the labels to keep. */
  public Signal gpus(String name, String state, String by) {
    return total(name, scope.select(Metric.CAPACITY).is("state", state), by);
  }

  public Signal waitingPods(String by) {
    return total("Waiting pods", scope.select(Metric.WAITING_PODS), by);
  }

  public Signal waitingGpus(String by) {
    return total("GPUs waited for", scope.select(Metric.WAITING), by);
  }

  public Signal longestWait() {
    return new Signal(
        "Longest wait", "s", scope.now(Metric.LONGEST_WAIT).max("model").op(">", "0"));
  }

  public Signal cordons(String name, String state) {
    return total(name, scope.select(Metric.CORDONS).is("state", state), "");
  }

  public Signal recentIncidents() {
    return total("", scope.select(Metric.RECENT_INCIDENTS), "");
  }

  /** An old and a new operator may both be scraped for a while. */
  private static Signal total(String name, Selector series, String by) {
    return new Signal(name, COUNT, series.now().max("cluster,model").sum(by));
  }
}
