package dev.gpumon.observability.rules;

import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.api.settings.AlertSettings;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.HostFigure;
import dev.gpumon.observability.query.PodSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;
import dev.gpumon.observability.query.Signal;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/** Turns a threshold that a user wrote in spec.alerts.rules into an {@link Alert}. */
final class UserAlerts {
  private UserAlerts() {}

  static Alert of(AlertSettings.UserAlert rule) {
    Scope scope =
        Scope.EVERYTHING
            .withNodes(matcher("node", rule.node()))
            .withPods(matcher("pod_namespace", rule.namespace()));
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
        measure(rule.metric(), scope).op(comparison, threshold),
        rule.metric()
            + " of "
            + subject(rule.metric())
            + " is {value} ("
            + comparison
            + " "
            + threshold
            + ").",
        /* meaning= */ "",
        /* advice= */ "",
        rule.labels());
  }

  private static String matcher(String label, @Nullable String value) {
    return value == null ? "" : label + "=" + Selector.quoted(value);
  }

  private static String subject(AlertsSpec.Measure metric) {
    if (metric.name().startsWith("Gpu")) {
      return Alert.GPU;
    }
    if (metric.name().startsWith("Pod")) {
      return "pod {pod_namespace}/{pod_name} on {node}";
    }
    return "node {node}" + Alert.ifKnown(", disk ", "disk");
  }

  private static Query measure(AlertsSpec.Measure metric, Scope scope) {
    var pods = new PodSignals(scope);
    Signal signal =
        switch (metric) {
          case GpuUtilization -> ofGpus(GpuReading.UTILIZATION.byCard(scope), scope);
          case GpuMemoryCopyUtilization -> ofGpus(GpuReading.COPY.byCard(scope), scope);
          case GpuMemoryUsedPercent ->
              ofGpus(
                  Signal.share(
                      "",
                      GpuReading.MEMORY_USED.byCard(scope),
                      GpuReading.MEMORY_TOTAL.byCard(scope)),
                  scope);
          case GpuTemperature -> ofGpus(GpuReading.TEMPERATURE.byCard(scope), scope);
          case GpuMemoryTemperature -> ofGpus(GpuReading.MEMORY_TEMPERATURE.byCard(scope), scope);
          case GpuPower -> ofGpus(GpuReading.POWER.byCard(scope), scope);
          case PodGpuUtilization -> pods.utilization("", Metric.CONTAINER_SM);
          case PodGpuMemoryUsedPercent ->
              Signal.share("", pods.memoryUsed(), pods.memoryAllocated());
          case IllegalProcesses -> new Signal("", Signal.COUNT, illegalProcesses(scope));
          case NodeCpuPercent -> HostFigure.CPU_BUSY_RATIO.of(scope, Rules.RATE_WINDOW);
          case NodeMemoryPercent -> HostFigure.MEMORY_USED_RATIO.of(scope, Rules.RATE_WINDOW);
          case NodeDiskTemperature ->
              new Signal("", "celsius", scope.now(Metric.DISK_TEMPERATURE).max("node,disk"));
          case NodeLoggedInUsers ->
              new Signal("", Signal.COUNT, scope.now(Metric.LOGGED_IN_USERS).max("node"));
        };
    // Users write the threshold for a ratio in percent.
    return signal.unit().equals(Signal.RATIO) ? signal.query().op("*", "100") : signal.query();
  }

  /**
   * The metric that counts illegal processes has no namespace, so a rule for one counts them
   * itself.
   */
  private static Query illegalProcesses(Scope scope) {
    if (scope.pods().isEmpty()) {
      return scope.now(Metric.ILLEGAL_PROCESSES).max("node,reason").sum("node");
    }
    return scope
        .select(Metric.PROCESS_INFO)
        .is("verdict", "illegal")
        .now()
        .group("node,pod_namespace,UUID,pid")
        .by("count", "node,pod_namespace");
  }

  /** For a rule with a namespace, keeps the GPUs that are granted to pods of that namespace. */
  private static Signal ofGpus(Signal byGpu, Scope scope) {
    return scope.pods().isEmpty()
        ? byGpu
        : byGpu.with(
            cards ->
                scope
                    .now(Metric.CONTAINER_ALLOCATED)
                    .group(Scope.CARD + ",pod_namespace")
                    .on(Scope.CARD)
                    .times(cards));
  }
}
