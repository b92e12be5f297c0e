package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

/**
 * A GPU pod's use of its node, from the kubelet's cAdvisor.
 *
 * @param matchers for cAdvisor's namespace and pod labels
 */
public record CadvisorSignals(PodSignals gpuPods, String matchers) {
  private static final String CONTAINERS = "container!=\"\",container!=\"POD\"";

  public Signal memory() {
    return line("", BYTES, total("container_memory_working_set_bytes"));
  }

  /** kube-prometheus-stack drops cAdvisor's limits, and has those of kube-state-metrics. */
  public Signal memoryShare() {
    return line(
        "",
        RATIO,
        total("container_memory_working_set_bytes")
            + " / ("
            + total("container_spec_memory_limit_bytes")
            + " > 0 or "
            + limit("memory")
            + ")");
  }

  public Signal cores() {
    return line("", COUNT, rate("container_cpu_usage_seconds_total", "container", CONTAINERS));
  }

  public Signal coresShare() {
    return line(
        "",
        RATIO,
        rate("container_cpu_usage_seconds_total", "container", CONTAINERS)
            + " / ("
            + perPod(
                "container",
                series("container_spec_cpu_quota") + " / " + series("container_spec_cpu_period"))
            + " or "
            + limit("cpu")
            + ")");
  }

  public Signal network(String direction) {
    return line(
        " " + direction,
        "Bps",
        rate("container_network_" + direction + "_bytes_total", "interface", ""));
  }

  public Signal sockets() {
    return line("", COUNT, total("container_sockets"));
  }

  public Signal processes() {
    return line("", COUNT, total("container_processes"));
  }

  public Signal fileSystem() {
    return line("", BYTES, perPod("container,device", series("container_fs_usage_bytes")));
  }

  private Signal line(String suffix, String unit, String query) {
    return new Signal(
        "{{namespace}}/{{pod}}" + suffix,
        unit,
        query + " and on(namespace,pod) " + gpuPods.asCadvisorNamesThem());
  }

  private String total(String metric) {
    return perPod("container", series(metric));
  }

  private String limit(String resource) {
    return perPod(
        "container",
        Scope.select(
            "kube_pod_container_resource_limits", matchers, "resource=\"" + resource + "\""));
  }

  private String rate(String metric, String part, String more) {
    return perPod(part, "rate(" + Scope.select(metric, matchers, more) + "[$__rate_interval])");
  }

  private String series(String metric) {
    return Scope.select(metric, matchers, CONTAINERS);
  }

  /** A restarted container has two series for a while. */
  private static String perPod(String part, String series) {
    return "sum by(namespace,pod)(max by(namespace,pod," + part + ")(" + series + "))";
  }
}
