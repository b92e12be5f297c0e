package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

/**
 * Queries for how much CPU, memory, network and disk the pods with GPUs use. They come from the
 * kubelet's cAdvisor, and {@code PodsDashboard} shows them.
 *
 * @param matchers for cAdvisor's labels namespace and pod
 */
public record CadvisorSignals(PodSignals gpuPods, String matchers) {
  public Signal memory() {
    return line("", BYTES, total("memory_working_set_bytes"));
  }

  /**
   * kube-prometheus-stack drops cAdvisor's limits, so those of kube-state-metrics are a fallback.
   */
  public Signal memoryShare() {
    Query limit = total("spec_memory_limit_bytes").op(">", "0").or(limit("memory"));
    return line("", RATIO, total("memory_working_set_bytes").op("/", limit));
  }

  public Signal cores() {
    return line("", Signal.AMOUNT, cpu());
  }

  public Signal coresShare() {
    Query quota =
        containers("spec_cpu_quota")
            .now()
            .op("/", Selector.of("container_spec_cpu_period").where(matchers).now());
    return line("", RATIO, cpu().op("/", perPod("container", quota).or(limit("cpu"))));
  }

  public Signal network(String direction) {
    Selector bytes = Selector.of("container_network_" + direction + "_bytes_total").where(matchers);
    return line(" " + direction, "Bps", perPod("interface", rate(bytes)));
  }

  public Signal sockets() {
    return line("", COUNT, total("sockets"));
  }

  public Signal processes() {
    return line("", COUNT, total("processes"));
  }

  public Signal fileSystem() {
    return line("", BYTES, perPod("container,device", containers("fs_usage_bytes").now()));
  }

  private Signal line(String suffix, String unit, Query query) {
    return new Signal(
        "{{namespace}}/{{pod}}" + suffix,
        unit,
        query.on("namespace,pod").and(gpuPods.withCadvisorLabels()));
  }

  private Query cpu() {
    return perPod("container", rate(containers("cpu_usage_seconds_total")));
  }

  private Query total(String metric) {
    return perPod("container", containers(metric).now());
  }

  private Query limit(String resource) {
    return perPod(
        "container",
        Selector.of("kube_pod_container_resource_limits")
            .where(matchers)
            .is("resource", resource)
            .now());
  }

  /** Leaves out the series of the pod's own cgroup and of its sandbox. */
  private Selector containers(String metric) {
    return Selector.of("container_" + metric).where(matchers, "container!~\"|POD\"");
  }

  private static Query rate(Selector counter) {
    return counter.last("$__rate_interval").call("rate");
  }

  /**
   * Adds up over each pod. It takes the maximum first, as a restarted container has two series for
   * a while.
   */
  private static Query perPod(String part, Query series) {
    return series.max("namespace,pod," + part).sum("namespace,pod");
  }
}
