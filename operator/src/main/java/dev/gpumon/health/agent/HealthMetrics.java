package dev.gpumon.health.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.health.Xid;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.node.gpu.GpuState;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/** Writes the checks' outcomes, the faults and the XIDs into the agent's Prometheus metrics. */
public final class HealthMetrics {
  private static final int MAX_REASON_LENGTH = 200;

  private HealthMetrics() {}

  public static void write(String node, Health.State health, List<GpuState> gpus, Series out) {
    out.set(Metric.MAINTENANCE, List.of(node), health.maintenance() ? 1 : 0);
    health
        .outcomes()
        .forEach(
            (check, outcomes) -> outcomes.forEach(each -> writeOutcome(node, check, each, out)));
    health.faults().forEach(fault -> writeFault(node, fault, out));
    health.xids().forEach(xid -> writeXid(node, xid, gpus, out));
  }

  private static void writeOutcome(String node, Check check, CheckOutcome outcome, Series out) {
    String reason = Text.printable(outcome.reason(), MAX_REASON_LENGTH);
    out.set(
        Metric.HEALTH_CHECK,
        List.of(node, check.name(), outcome.target(), outcome.result().id(), reason),
        1);
    // Some checks also measure something, which has a metric of its own.
    switch (check) {
      case Smart ->
          out.set(Metric.DISK_TEMPERATURE, List.of(node, outcome.target()), outcome.figure());
      case KernelErrors -> out.set(Metric.KERNEL_ERRORS, List.of(node), outcome.figure());
      case LoggedInUsers -> out.set(Metric.LOGGED_IN_USERS, List.of(node), outcome.figure());
      default -> {}
    }
  }

  private static void writeFault(String node, GpuFault fault, Series out) {
    out.set(
        Metric.GPU_FAULT,
        List.of(
            node,
            requireNonNullElse(fault.gpuUuid(), ""),
            fault.pciAddress(),
            fault.cause(),
            Objects.toString(fault.code(), ""),
            fault.action(),
            Objects.toString(fault.gpuIndex(), ""),
            fault.code() == null ? fault.message() : meaning(fault.cause(), fault.code())),
        1);
  }

  private static void writeXid(String node, XidRecord xid, List<GpuState> gpus, Series out) {
    List<String> labels =
        List.of(
            node,
            requireNonNullElse(xid.gpuUuid(), ""),
            xid.pciAddress(),
            xid.kind(),
            String.valueOf(xid.code()),
            xid.action());
    out.set(Metric.XIDS, labels, (double) xid.count());
    String index =
        gpus.stream()
            .map(GpuState::gpu)
            .filter(gpu -> gpu.uuid().equals(xid.gpuUuid()))
            .map(gpu -> String.valueOf(gpu.index()))
            .findFirst()
            .orElse("");
    // A pod is written as namespace/name. An XID that hit no pod gets one series with both empty.
    List<String> pods = xid.pods().isEmpty() ? List.of("/") : xid.pods();
    for (String pod : pods) {
      String namespace = pod.replaceFirst("/.*", "");
      String name = pod.replaceFirst(".*/", "");
      out.set(
          Metric.LAST_XID,
          Series.with(labels, index, meaning(xid.kind(), xid.code()), namespace, name),
          (double) Instant.parse(xid.lastSeen()).getEpochSecond());
    }
  }

  private static String meaning(String kind, int code) {
    return kind.equals(Xid.GPU_KIND) ? Xid.of(code).meaning() : "NVSwitch error";
  }
}
