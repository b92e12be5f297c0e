package dev.gpumon.health.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.health.Xid;
import dev.gpumon.node.gpu.GpuState;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/** The checks and XIDs as series. */
public final class HealthMetrics {
  private HealthMetrics() {}

  public static void write(String node, Health.State health, List<GpuState> gpus, Series out) {
    out.set(Metric.MAINTENANCE, List.of(node), health.maintenance() ? 1 : 0);
    health
        .outcomes()
        .forEach(
            (check, outcomes) ->
                outcomes.forEach(
                    outcome -> {
                      out.set(
                          Metric.HEALTH_CHECK,
                          List.of(
                              node,
                              check.name(),
                              outcome.target(),
                              outcome.result().id(),
                              Text.printable(outcome.reason(), 200)),
                          1);
                      switch (check) {
                        case Smart ->
                            out.set(
                                Metric.DISK_TEMPERATURE,
                                List.of(node, outcome.target()),
                                outcome.figure());
                        case KernelErrors ->
                            out.set(Metric.KERNEL_ERRORS, List.of(node), outcome.figure());
                        case LoggedInUsers ->
                            out.set(Metric.LOGGED_IN_USERS, List.of(node), outcome.figure());
                        default -> {}
                      }
                    }));
    for (GpuFault fault : health.faults()) {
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
    for (XidRecord xid : health.xids()) {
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
      for (String pod : xid.pods().isEmpty() ? List.of("/") : xid.pods()) {
        out.set(
            Metric.LAST_XID,
            Series.with(
                labels,
                index,
                meaning(xid.kind(), xid.code()),
                pod.replaceFirst("/.*", ""),
                pod.replaceFirst(".*/", "")),
            (double) Instant.parse(xid.lastSeen()).getEpochSecond());
      }
    }
  }

  private static String meaning(String kind, int code) {
    return kind.equals("Xid") ? Xid.of(code).meaning() : "NVSwitch error";
  }
}
