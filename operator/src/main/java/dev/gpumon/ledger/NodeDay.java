package dev.gpumon.ledger;

import dev.gpumon.api.usage.UsageRow;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * One node on one day: how long it was there, and how much of that time its accounts have counted.
 * The difference is unseen time. Not thread-safe.
 */
final class NodeDay {
  private final List<TimeSpan> accountSpans = new ArrayList<>(1);
  private String model = GpuNode.UNKNOWN_MODEL;
  private String pool = "";
  private int gpus;
  private long countedGpuSeconds;
  private long presentSeconds;

  /** The last part of {@link #presentSeconds}, which the agent has counted and not yet written. */
  private long pendingSeconds;

  /** Whether an operator has seen the Node itself, and not only its accounts. */
  private boolean seen;

  /**
   * Notes one more account of the node. Returns how many GPU seconds that account may add.
   *
   * @param maxSeconds how long the node can have lived on this day
   */
  long noteAccount(TimeSpan span, int accountGpus, List<UsageRow> rows, long maxSeconds) {
    gpus = Math.max(gpus, accountGpus);
    rows.stream()
        .max(Comparator.comparingLong(UsageRow::capacity))
        .ifPresent(
            largest -> {
              model = largest.model();
              pool = largest.pool().intern();
            });
    boolean overlaps = accountSpans.stream().anyMatch(other -> other.overlapSeconds(span) > 0);
    accountSpans.add(span);
    // An overlap does not prove that time is counted twice: a clock that was wrong for a moment
    // stretches one account's span over another's. So the two may fill their union.
    long seconds =
        overlaps ? Math.min(maxSeconds, TimeSpan.unionSeconds(accountSpans)) : maxSeconds;
    return gpus * seconds - countedGpuSeconds;
  }

  void addCounted(long gpuSeconds) {
    countedGpuSeconds += gpuSeconds;
  }

  void markSeen() {
    seen = true;
  }

  /**
   * Takes the node as present for as long as its agent has counted. The dates of its accounts are
   * no measure of that, because the node's clock may have been set meanwhile.
   */
  void notePresenceFromAccounts(TimeSpan day) {
    presentSeconds = Math.min(countedGpuSeconds / gpus, day.seconds());
  }

  /**
   * Notes that an operator saw the node for this long. Its model, pool and number of cards count
   * only if there is no account, because the node's own agent knows them best.
   */
  void notePresence(String seenModel, String seenPool, int seenGpus, long seconds) {
    presentSeconds = Math.max(presentSeconds, seconds);
    seen = true;
    if (accountSpans.isEmpty() && seenGpus > 0) {
      gpus = seenGpus;
      model = seenModel;
      pool = seenPool;
    }
  }

  /** Notes that the agent was Ready at this time, so that its next account is still to come. */
  void noteReporting(Instant lastSeen, TimeSpan day) {
    Instant lastCounted =
        accountSpans.stream()
            .map(TimeSpan::until)
            .max(Comparator.naturalOrder())
            .orElse(day.from());
    Instant pendingFrom = TimeSpan.later(lastCounted, lastSeen.minus(LedgerTime.ACCOUNT_INTERVAL));
    pendingSeconds = new TimeSpan(pendingFrom, lastSeen).overlapSeconds(day);
  }

  /** The node's capacity less what its accounts have counted. It may be negative. */
  long uncountedGpuSeconds() {
    return gpus * presentSeconds - countedGpuSeconds;
  }

  /** While the day is open, time that the agent has yet to write is not called unseen. */
  long unseenGpuSeconds(boolean closing) {
    long awaited = closing ? 0 : gpus * pendingSeconds;
    return Math.max(0, uncountedGpuSeconds() - awaited);
  }

  String model() {
    return model;
  }

  String pool() {
    return pool;
  }

  int gpus() {
    return gpus;
  }

  long countedGpuSeconds() {
    return countedGpuSeconds;
  }

  long presentSeconds() {
    return presentSeconds;
  }

  boolean seen() {
    return seen;
  }
}
