package dev.gpumon.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Shrinks a report for the operator's cache, which must hold 5,000 of them in a small heap. It
 * drops the fields that only commands read, and interns the texts that most reports have in common.
 */
final class CompactStatus {
  private CompactStatus() {}

  static NodeStatus of(NodeStatus status) {
    List<GpuHolder> holders = status.holders();
    return new NodeStatus(
        status.agentPod(),
        status.coverage(),
        List.copyOf(status.blindSpots()),
        status.gpuCount(),
        intern(status.mode()),
        status.gpus().stream().map(CompactStatus::uuidAndModel).toList(),
        status.illegalProcessCount(),
        status.illegalProcesses().stream().map(CompactStatus::interned).toList(),
        /* endedProcesses= */ List.of(),
        summarize(requireNonNullElse(status.health(), List.of())),
        Stream.ofNullable(status.xids())
            .flatMap(List::stream)
            .filter(xid -> xid.endsJob() && !xid.pods().isEmpty())
            .toList(),
        status.exporter(),
        status.faults() == null ? null : List.copyOf(status.faults()),
        newsForCards(status.past()),
        holders == null ? null : holders.stream().map(CompactStatus::interned).toList(),
        /* exemptProcesses= */ null,
        /* overallHealth= */ null,
        /* visibleDevices= */ null,
        /* agentVersion= */ null);
  }

  private static NodeStatus.GpuSummary uuidAndModel(NodeStatus.GpuSummary gpu) {
    return new NodeStatus.GpuSummary(
        gpu.index(),
        requireNonNullElse(gpu.uuid(), "").intern(),
        requireNonNullElse(gpu.model(), "").intern(),
        "",
        0,
        /* mode= */ null,
        /* serial= */ null,
        /* partNumber= */ null,
        /* vbios= */ null,
        /* sramThresholdExceeded= */ null,
        /* gpm= */ null);
  }

  /** Keeps the incidents, and the repairs that have ended a repeat offender's hold. */
  private static @Nullable HardwareHistory newsForCards(@Nullable HardwareHistory past) {
    if (past == null || past.incidents() == null) {
      return null;
    }
    List<HardwareHistory.Repair> inspections =
        past.repairs().stream()
            .filter(
                repair ->
                    repair.cleared().stream().anyMatch(id -> id.startsWith(CardRecord.HOLD_PREFIX)))
            .toList();
    var news = new HardwareHistory(List.of(), List.of(), inspections, past.incidents(), List.of());
    return news.equals(HardwareHistory.NONE) ? HardwareHistory.NONE : news;
  }

  /** Keeps the checks that the operator names in a message. Of the others it keeps the results. */
  private static List<CheckResult> summarize(List<CheckResult> checks) {
    return checks.stream()
        .map(check -> isNamed(check) ? check : new CheckResult("", check.result(), ""))
        .distinct()
        .toList();
  }

  private static boolean isNamed(CheckResult check) {
    return switch (check.result()) {
      case FAIL -> true;
      case UNKNOWN -> check.check().equals(HealthSpec.Check.Xid.name());
      case PASS -> false;
    };
  }

  private static IllegalProcess interned(IllegalProcess process) {
    return new IllegalProcess(
        process.id(),
        process.pid(),
        process.name().intern(),
        process.gpuUuid().intern(),
        process.gpuIndex(),
        process.gpuInstance(),
        process.owner().intern(),
        intern(process.namespace()),
        intern(process.pod()),
        intern(process.podUid()),
        intern(process.container()),
        process.reason().intern(),
        process.message().intern(),
        process.fix().intern(),
        intern(process.gpuHolder()),
        process.firstSeen().intern(),
        process.lastSeen());
  }

  private static GpuHolder interned(GpuHolder holder) {
    return new GpuHolder(
        holder.gpuUuid().intern(),
        holder.gpuIndex(),
        holder.gpuInstance(),
        holder.model().intern(),
        intern(holder.namespace()),
        intern(holder.pod()),
        intern(holder.podUid()),
        holder.workload().intern(),
        holder.share(),
        holder.memoryBytes(),
        holder.since().intern(),
        holder.idleSince(),
        holder.measured(),
        holder.intruders());
  }

  private static @Nullable String intern(@Nullable String text) {
    return text == null ? null : text.intern();
  }
}
