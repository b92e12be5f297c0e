package dev.gpumon.observability.rules;

import dev.gpumon.api.AlertSettings;
import dev.gpumon.api.AlertsSpec;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.query.HostFigure;
import dev.gpumon.observability.query.PodSignals;
import dev.gpumon.observability.query.Reading;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.math.BigDecimal;

/** Turns a user's threshold into a rule. */
final class UserAlerts {
  private UserAlerts() {}

  static Alert of(AlertSettings.UserAlert rule) {
    // Both names have been held to Kubernetes' rules, so they need no escaping.
    var scope =
        new Scope(
            rule.node() == null ? "" : "node=\"" + rule.node() + "\"",
            "",
            "",
            rule.namespace() == null ? "" : "pod_namespace=\"" + rule.namespace() + "\"",
            "",
            Scope.Care.EXACT);
    String threshold = BigDecimal.valueOf(rule.threshold()).stripTrailingZeros().toPlainString();
    String comparison =
        switch (rule.operator()) {
          case Above -> ">";
          case AtLeast -> ">=";
          case Below -> "<";
          case AtMost -> "<=";
          case Equal -> "==";
        };
    return new Alert(
        rule.name(),
        rule.severity(),
        rule.duration(),
        "(" + measure(rule.metric(), scope) + ") " + comparison + " " + threshold,
        rule.metric() + " " + comparison + " " + threshold + ".",
        "",
        rule.labels());
  }

  private static String measure(AlertsSpec.Measure metric, Scope scope) {
    var pods = new PodSignals(scope);
    Signal signal =
        switch (metric) {
          case GpuUtilization -> ofGpus(Reading.UTILIZATION.byGpu(scope), scope);
          case GpuMemoryCopyUtilization -> ofGpus(Reading.COPY.byGpu(scope), scope);
          case GpuMemoryUsedPercent ->
              ofGpus(
                  Signal.share(
                      "", Reading.MEMORY_USED.byGpu(scope), Reading.MEMORY_TOTAL.byGpu(scope)),
                  scope);
          case GpuTemperature -> ofGpus(Reading.TEMPERATURE.byGpu(scope), scope);
          case GpuMemoryTemperature -> ofGpus(Reading.MEMORY_TEMPERATURE.byGpu(scope), scope);
          case GpuPower -> ofGpus(Reading.POWER.byGpu(scope), scope);
          case PodGpuUtilization -> pods.utilization("", Metric.CONTAINER_SM);
          case PodGpuMemoryUsedPercent ->
              Signal.share("", pods.memoryUsed(), pods.memoryAllocated());
          case IllegalProcesses ->
              new Signal(
                  "",
                  Signal.COUNT,
                  scope.pods().isEmpty()
                      ? "sum by(node)(" + scope.agent(Metric.ILLEGAL_PROCESSES, "node,reason") + ")"
                      : "count by(node,pod_namespace)("
                          + scope.present(
                              Metric.PROCESS_INFO,
                              "node,pod_namespace,UUID,pid",
                              "verdict=\"illegal\"")
                          + ")");
          case NodeCpuPercent -> HostFigure.CPU_BUSY_RATIO.of(scope, Rules.RATE_WINDOW);
          case NodeMemoryPercent -> HostFigure.MEMORY_USED_RATIO.of(scope, Rules.RATE_WINDOW);
          case NodeDiskTemperature ->
              new Signal("", "celsius", scope.agent(Metric.DISK_TEMPERATURE, "node,disk"));
          case NodeLoggedInUsers ->
              new Signal("", Signal.COUNT, scope.agent(Metric.LOGGED_IN_USERS, "node"));
        };
    return signal.unit().equals(Signal.RATIO) ? "100 * (" + signal.query() + ")" : signal.query();
  }

  private static Signal ofGpus(Signal byGpu, Scope scope) {
    return scope.pods().isEmpty()
        ? byGpu
        : byGpu.within(
            "(%s) * on(UUID) group_left(pod_namespace) "
                + scope.present(Metric.CONTAINER_ALLOCATED, "UUID,pod_namespace", ""));
  }
}
