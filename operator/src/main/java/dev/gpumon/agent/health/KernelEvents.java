package dev.gpumon.agent.health;

import dev.gpumon.agent.gpu.Gpu;
import dev.gpumon.agent.gpu.GpuState;
import dev.gpumon.agent.view.Allocation;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.api.HealthSettings;
import dev.gpumon.api.HealthSpec.Check;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.api.XidRecord;
import dev.gpumon.observability.Xid;
import dev.gpumon.support.Durations;
import dev.gpumon.support.Kube;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts the kernel log's XIDs and errors. A new agent reads the log again from its start, and the
 * node's report tells it what was counted already. For one thread.
 */
public final class KernelEvents {
  private static final int MOST_ERRORS = 1000;

  /**
   * We cannot see a reset, so an XID that calls for one fails its check this long, or until a
   * reboot.
   */
  private static final Duration XID_HOLDS = Duration.ofHours(24);

  /** An XID often ends its job, so the pods of a moment ago count too. */
  private static final Duration RECENT = Duration.ofMinutes(2);

  /** One that comes back after two reboots is the hardware's fault. */
  private static final int BOOTS_TO_REPLACE = 3;

  private final KernelLog log;
  private final String bootId;
  private final Map<String, XidRecord> xids = new HashMap<>();
  private final Deque<KernelLog.Line> errors = new ArrayDeque<>();
  private List<XidRecord> listed = List.of();
  private @Nullable NodeView previous;

  KernelEvents(KernelLog log, String bootId) {
    this.log = log;
    this.bootId = bootId;
  }

  /** If the report comes late, the log has been counted already, as far back as it reaches. */
  void restore(List<XidRecord> records) {
    records.forEach(
        record ->
            xids.merge(
                key(record.kind(), record.code(), record.pciAddress(), record.action()),
                record,
                (ours, stored) ->
                    stored.count() >= ours.count() && stored.bootId().equals(bootId)
                        ? stored
                        : ours));
    list();
  }

  /** Returns the XIDs, newest first. */
  List<XidRecord> advance(NodeView view, HealthSettings settings) {
    List<KernelLog.Line> lines = log.drain();
    for (KernelLog.Line line : lines) {
      Optional<XidLine> xid = XidLine.parse(line.text());
      xid.ifPresent(found -> count(found, line, view));
      if (xid.isEmpty() && line.error() && !ignored(line, settings)) {
        errors.addLast(line);
      }
      if (errors.size() > MOST_ERRORS) {
        errors.removeFirst();
      }
    }
    if (!lines.isEmpty()) {
      list();
    }
    previous = view;
    return settings.disabled().contains(Check.Xid) ? List.of() : listed;
  }

  List<NodeCheck> checks() {
    return List.of(
        whileReadable(Check.Xid, input -> xidOutcomes(input.view().time())),
        whileReadable(Check.KernelErrors, this::errorOutcomes));
  }

  private NodeCheck whileReadable(Check name, Function<NodeCheck.Input, List<Outcome>> judge) {
    return NodeCheck.inMemory(
        name,
        input ->
            Optional.ofNullable(log.problem())
                .map(problem -> List.of(Outcome.unknown("", problem)))
                .orElseGet(() -> judge.apply(input)));
  }

  private List<Outcome> xidOutcomes(Instant now) {
    List<Outcome> failed =
        listed.stream()
            .filter(
                record -> {
                  Xid.Action action = Xid.Action.of(record.action());
                  return Instant.parse(record.lastSeen()).plus(XID_HOLDS).isAfter(now)
                      && (action == Xid.Action.REPLACE
                          || (action.needsRepair() && record.bootId().equals(bootId)));
                })
            .map(
                record ->
                    Outcome.fail(
                        record.pciAddress(),
                        record.kind() + " " + record.code() + " calls for: " + record.action()))
            .toList();
    return failed.isEmpty()
        ? List.of(Outcome.pass("", "none that calls for a reset or more"))
        : failed;
  }

  private List<Outcome> errorOutcomes(NodeCheck.Input input) {
    Duration window = input.settings().kernelErrorWindow();
    Instant since = input.view().time().minus(window);
    long count =
        errors.stream()
            .filter(line -> line.time().isAfter(since) && !ignored(line, input.settings()))
            .count();
    String within = " within the last " + Durations.rounded(window);
    return List.of(
        (count == 0
                ? Outcome.pass("", "none" + within)
                : Outcome.fail("", "errors" + within + "; see dmesg --level=err,crit,alert,emerg"))
            .with((double) count));
  }

  private static boolean ignored(KernelLog.Line line, HealthSettings settings) {
    return settings.ignoredKernelErrors().stream().anyMatch(line.text()::contains);
  }

  private void count(XidLine xid, KernelLog.Line line, NodeView view) {
    String key = key(xid.kind(), xid.code(), xid.pciAddress(), xid.action().id());
    XidRecord before = xids.get(key);
    boolean sameBoot = before != null && before.bootId().equals(bootId);
    // A fall from the bus is logged in several lines.
    if (before != null
        && sameBoot
        && (line.sequence() <= before.sequence()
            || (xid.code() == XidLine.FALLEN_OFF
                && line.time().isBefore(Instant.parse(before.lastSeen()).plus(RECENT))))) {
      return;
    }
    int boots = before == null ? 1 : before.boots() + (sameBoot ? 0 : 1);
    String uuid =
        view.gpus().stream()
            .map(GpuState::gpu)
            .filter(gpu -> gpu.pciAddress().equals(xid.pciAddress()))
            .map(Gpu::uuid)
            .findFirst()
            .orElse(before == null ? null : before.gpuUuid());
    List<String> pods =
        line.time().isBefore(view.time().minus(RECENT))
            ? List.of()
            : Stream.concat(Stream.ofNullable(previous), Stream.of(view))
                .flatMap(each -> podsOn(uuid, each))
                .distinct()
                .sorted()
                .limit(XidRecord.MAX_PODS)
                .toList();
    xids.put(
        key,
        new XidRecord(
            xid.kind(),
            xid.code(),
            xid.pciAddress(),
            uuid,
            (xid.action().needsRepair() && boots >= BOOTS_TO_REPLACE
                    ? Xid.Action.REPLACE
                    : xid.action())
                .id(),
            before == null ? 1 : before.count() + 1,
            Kube.timestamp(line.time()),
            pods,
            boots,
            bootId,
            line.sequence()));
  }

  private static Stream<String> podsOn(@Nullable String uuid, NodeView view) {
    return Stream.concat(
            view.processes().stream()
                .filter(each -> each.gpu().uuid().equals(uuid))
                .flatMap(each -> Stream.ofNullable(each.pod())),
            view.gpus().stream()
                .map(GpuState::gpu)
                .filter(gpu -> gpu.uuid().equals(uuid))
                .flatMap(gpu -> view.allocationsOn(gpu).stream())
                .map(Allocation::pod))
        .map(PodFacts::qualifiedName);
  }

  /** Past the limit, the oldest of those that need no repair go first. */
  private void list() {
    listed =
        xids.values().stream()
            .sorted(
                Comparator.comparing(
                        (XidRecord record) -> Xid.Action.of(record.action()).needsRepair())
                    .thenComparing(XidRecord::lastSeen)
                    .thenComparing(XidRecord::sequence)
                    .reversed())
            .limit(NodeStatus.MAX_XIDS)
            .toList();
    xids.values().retainAll(listed);
  }

  /** Some codes come both harmless and not, and the one must not hide the other. */
  private static String key(String kind, int code, String address, String action) {
    return kind + code + "@" + address + Xid.Action.of(action).needsRepair();
  }
}
