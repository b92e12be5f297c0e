package dev.gpumon.health.agent.kernel;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.base.input.Durations;
import dev.gpumon.health.agent.CardHistory;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.checks.NodeCheck;
import dev.gpumon.health.agent.faults.AffectedPods;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.node.NodeView;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the kernel log into counts of XIDs, faults and recent errors. For one thread. */
public final class KernelEvents {
  private final KernelLog log;
  private final String bootId;
  private final XidHistory history;
  private final CardHistory cards;
  private final Faults faults;
  private final Deque<KernelLog.Line> errors = new ArrayDeque<>();
  private @Nullable NodeView previous;
  private Instant blindUntil = Instant.MIN;

  public KernelEvents(KernelLog log, String bootId, CardHistory cards, Faults faults) {
    this.log = log;
    this.bootId = bootId;
    this.history = new XidHistory(bootId);
    this.cards = cards;
    this.faults = faults;
  }

  public void onFault(Runnable action) {
    log.onFault(action);
  }

  /** Returns the last record of this boot's log that the report has counted. */
  public long restore(List<XidRecord> records) {
    long counted =
        records.stream()
            .filter(record -> record.bootId().equals(bootId))
            .mapToLong(XidRecord::sequence)
            .max()
            .orElse(-1);
    history.restore(records);
    log.skipTo(counted);
    return counted;
  }

  /** Returns the XIDs, worst and newest first. */
  public List<XidRecord> advance(NodeView view, HealthSettings settings) {
    KernelLog.News news = log.drain(text -> ignored(text, settings));
    news.xids().forEach(lines -> count(lines, view));
    errors.addAll(news.errors());
    while (errors.size() > KernelLog.MOST_ERRORS) {
      errors.removeFirst();
    }
    blindUntil = news.dropped() ? view.time().plus(settings.kernelErrorWindow()) : blindUntil;
    previous = view;
    return settings.disabled().contains(Check.Xid) ? List.of() : history.listed();
  }

  public void repaired(GpuFault fault) {
    history.repaired(fault);
  }

  public @Nullable String blindSpot(Instant now) {
    return now.isBefore(blindUntil)
        ? "the kernel dropped records of its log before they were read, so an XID may have been"
            + " missed"
        : null;
  }

  public List<NodeCheck> checks() {
    return List.of(
        NodeCheck.inMemory(Check.Xid, this::xidOutcomes),
        NodeCheck.inMemory(Check.KernelErrors, this::errorOutcomes));
  }

  private List<CheckOutcome> xidOutcomes(NodeCheck.Input input) {
    List<CheckOutcome> failed =
        faults.listed().stream()
            .filter(fault -> fault.code() != null)
            .map(fault -> CheckOutcome.fail(fault.pciAddress(), fault.message()))
            .toList();
    return failed.isEmpty()
        ? List.of(
            unseen(input).orElse(CheckOutcome.pass("", "none that calls for a reset or more")))
        : failed;
  }

  private List<CheckOutcome> errorOutcomes(NodeCheck.Input input) {
    Duration window = input.settings().kernelErrorWindow();
    Instant since = input.view().time().minus(window);
    long count =
        errors.stream()
            .filter(line -> line.time().isAfter(since) && !ignored(line.text(), input.settings()))
            .count();
    String within = " within the last " + Durations.rounded(window);
    return List.of(
        count == 0
            ? unseen(input).orElse(CheckOutcome.pass("", "none" + within).with(0))
            : CheckOutcome.fail("", "errors" + within + "; see dmesg --level=err,crit,alert,emerg")
                .with((double) count));
  }

  private Optional<CheckOutcome> unseen(NodeCheck.Input input) {
    return Optional.ofNullable(log.problem())
        .or(() -> Optional.ofNullable(blindSpot(input.view().time())))
        .map(problem -> CheckOutcome.unknown("", problem));
  }

  /**
   * A port that the firmware owns logs an error at the one read of its counters that we try. A
   * container that passes its own memory limit logs one too, and that says nothing of the node.
   */
  private static boolean ignored(String text, HealthSettings settings) {
    return (text.startsWith("mlx5") && text.contains("ACCESS_REG"))
        || text.startsWith("Memory cgroup out of memory:")
        || settings.ignoredKernelErrors().stream().anyMatch(text::contains);
  }

  private void count(KernelLog.Repeated lines, NodeView view) {
    XidLine xid = lines.xid();
    HardwareHistory.Card card = cards.inSlot(xid.pciAddress()).orElse(null);
    String uuid = card == null ? null : card.uuid();
    boolean late = lines.last().time().isBefore(view.time().minus(XidHistory.RECENT));
    // A switch serves every GPU of the node.
    List<GpuFault.HitPod> pods =
        late
            ? List.of()
            : AffectedPods.on(
                gpu -> xid.kind().equals("SXid") || gpu.uuid().equals(uuid),
                Stream.concat(Stream.ofNullable(previous), Stream.of(view)));
    XidRecord record = history.count(lines, uuid, pods);
    if (xid.ends() != XidLine.Ends.NONE) {
      faults.recovered(record.gpuUuid(), xid, record.sequence());
    } else if (xid.action().needsRepair()) {
      faults.raise(record, card == null ? null : card.index(), pods, view.time());
    }
  }
}
