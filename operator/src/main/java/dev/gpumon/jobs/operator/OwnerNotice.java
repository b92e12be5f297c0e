package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Timings;
import dev.gpumon.base.input.Durations;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.reconcile.EventReason;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An Event that a pod's owner should get. Pure.
 *
 * @param key is new for each Event that should be raised
 * @param uid null where only the pod's name is known
 */
record OwnerNotice(
    EventReason reason,
    String key,
    String namespace,
    String pod,
    @Nullable String uid,
    String message) {
  /** The annotation with which a pod says until when it may be idle. */
  static final String IDLE_OK = Names.GROUP + "/idle-ok-until";

  /** Events are kept for an hour, so an older XID has had its Event and lost it. */
  private static final Duration XID_AGE = Duration.ofMinutes(30);

  /** A pod that crashes again and again gets one Event in this many seconds. */
  private static final long XID_PERIOD = 600;

  /** One for each pod with a GPU that has been idle for {@code idleAfter}, and another each day. */
  static Stream<OwnerNotice> ofIdleHolders(
      List<GpuHolder> holders, String pool, UsageSettings usage, Duration idleAfter, Instant now) {
    return holders.stream()
        .filter(holder -> holder.podUid() != null && holder.idleSince() != null)
        .filter(holder -> idleFor(holder, now).compareTo(idleAfter) >= 0)
        .collect(groupingBy(holder -> requireNonNull(holder.podUid())))
        .values()
        .stream()
        .map(
            idle -> {
              GpuHolder longest =
                  Collections.max(idle, Comparator.comparing(holder -> idleFor(holder, now)));
              long all =
                  holders.stream()
                      .filter(holder -> Objects.equals(holder.podUid(), longest.podUid()))
                      .count();
              Duration time = idleFor(longest, now);
              String message =
                  "%s done no work for %s. That is %s so far%s. Delete the pod or scale it down if you do not need it. If it is idle on purpose, annotate it with a time, as in %s=%s"
                      .formatted(
                          subject(idle.size(), all),
                          Durations.precise(time),
                          JobWords.gpuHours(
                              idle.stream().mapToDouble(holder -> gpuSeconds(holder, now)).sum()),
                          cost(idle, pool, usage, now),
                          IDLE_OK,
                          LedgerTime.startOf(LedgerTime.dayOf(now).plusDays(7)));
              String key =
                  longest.podUid()
                      + "/idle/"
                      + longest.idleSince()
                      + "/"
                      + time.minus(idleAfter).toDays();
              return new OwnerNotice(
                  EventReason.GpuIdle,
                  key,
                  String.valueOf(longest.namespace()),
                  String.valueOf(longest.pod()),
                  longest.podUid(),
                  message);
            });
  }

  private static String subject(int idle, long all) {
    if (idle < all) {
      return idle + " of this pod's " + all + " GPUs " + (idle == 1 ? "has" : "have");
    }
    return all == 1 ? "This pod's GPU has" : "This pod's " + all + " GPUs have";
  }

  private static Duration idleFor(GpuHolder holder, Instant now) {
    return Duration.between(Instant.parse(requireNonNull(holder.idleSince())), now);
  }

  private static double gpuSeconds(GpuHolder holder, Instant now) {
    return holder.share() * (double) idleFor(holder, now).toSeconds();
  }

  private static String cost(List<GpuHolder> idle, String pool, UsageSettings usage, Instant now) {
    BigDecimal sum = BigDecimal.ZERO;
    for (GpuHolder holder : idle) {
      Optional<BigDecimal> price = usage.prices().forCard(holder.model(), pool);
      if (price.isEmpty()) {
        return "";
      }
      sum = sum.add(price.get().multiply(BigDecimal.valueOf(gpuSeconds(holder, now) / 3600)));
    }
    return ", or " + JobWords.money(sum, usage.currency());
  }

  /** One for each pod that a recent XID may have ended. */
  static Stream<OwnerNotice> ofXid(String node, XidRecord xid, Instant now) {
    Instant time = Instant.parse(xid.lastSeen());
    if (!xid.endsJob() || Timings.hasPassed(XID_AGE, time, now)) {
      return Stream.empty();
    }
    String message =
        "This pod's GPU on node %s logged %s at %s, which ends the process that caused or met it. %s"
            .formatted(
                node, JobWords.xid(xid.code()), xid.lastSeen(), JobWords.xidAdvice(xid.code()));
    return xid.pods().stream()
        .filter(pod -> pod.contains("/"))
        .map(
            pod ->
                new OwnerNotice(
                    EventReason.GpuXid,
                    pod + "/xid/" + xid.code() + "/" + time.getEpochSecond() / XID_PERIOD,
                    JobSources.namespaceOf(pod),
                    JobSources.nameOf(pod),
                    /* uid= */ null,
                    message));
  }

  static OwnerNotice ofStall(StalledPod pod, Instant now) {
    Duration time = Duration.between(pod.since(), now);
    return new OwnerNotice(
        EventReason.GpuStalled,
        pod.uid() + "/stalled/" + pod.since() + "/" + time.toDays(),
        pod.namespace(),
        pod.name(),
        pod.uid(),
        "For %s this pod's GPUs have been busy but not working: full utilization at flat, low power, with no data moved. No other pod of its job works either, so the job is probably hung. %s For more, run: gpumon job %s -n %s"
            .formatted(Durations.precise(time), JobWords.hangAdvice(), pod.job(), pod.namespace()));
  }
}
