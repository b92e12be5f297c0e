package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.LedgerTime;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The digests of all the records that the agents' accounts now have of one job. */
record JobSources(String key, List<RecordDigest> records) {
  /** An agent writes its account every 15 minutes, so an older record speaks for no living pod. */
  private static final Duration FRESH = LedgerTime.ACCOUNT_INTERVAL.plusMinutes(5);

  static String namespaceOf(String key) {
    return key.substring(0, key.indexOf('/'));
  }

  static String nameOf(String key) {
    return key.substring(key.indexOf('/') + 1);
  }

  Instant until() {
    return Instant.ofEpochSecond(records.stream().mapToLong(RecordDigest::until).max().orElse(0));
  }

  boolean earnsReport() {
    long start = Long.MAX_VALUE;
    long end = 0;
    boolean hit = false;
    for (RecordDigest record : records) {
      start = Math.min(start, record.scheduled());
      end = Math.max(end, record.until());
      hit |= record.hit();
    }
    return hit || (double) (end - start) >= Threshold.SHORTEST_JOB.value();
  }

  /** Each pod's latest record, if the pod had not ended by then. */
  List<RecordDigest> openPods() {
    Map<String, RecordDigest> latest = new HashMap<>();
    for (RecordDigest record : records) {
      if (record.open() != null) {
        latest.merge(
            record.open().uid(),
            record,
            (one, other) -> one.until() >= other.until() ? one : other);
      }
    }
    return List.copyOf(latest.values());
  }

  Presence presence(HeldPods pods, Instant now) {
    Presence presence = Presence.GONE;
    for (RecordDigest record : openPods()) {
      RecordDigest.OpenPod pod = requireNonNull(record.open());
      boolean stillReserved =
          !pod.listed()
              && record.until() == until().getEpochSecond()
              && now.minus(FRESH).getEpochSecond() < record.until();
      if (stillReserved || pods.current().contains(pod.uid())) {
        return Presence.HELD;
      }
      if (pods.onSilentNodes().contains(pod.uid())) {
        presence = Presence.SILENT;
      }
    }
    return presence;
  }

  /**
   * The pods that are stalled, if the whole job is. While one rank evaluates or saves, the others
   * wait for it, and look just the same.
   */
  List<RecordDigest.OpenPod> stalledPods(HeldPods pods) {
    List<RecordDigest.OpenPod> busy =
        openPods().stream()
            .map(record -> requireNonNull(record.open()))
            .filter(pod -> pods.notIdle().contains(pod.uid()))
            .toList();
    return busy.stream().allMatch(pod -> pod.stalledSince() != null) ? busy : List.of();
  }

  /**
   * Sums up what a report is made from. The records of earlier days count as news, because the
   * ledger deletes them a few hours after midnight.
   */
  SourceVersion version(Presence presence, Instant now) {
    long today = LedgerTime.dayOf(now).toEpochDay();
    int all = 0;
    int news = presence.name().hashCode();
    for (RecordDigest record : records) {
      all += record.hash();
      news += record.day() < today ? record.hash() : record.news();
    }
    return new SourceVersion(all, news);
  }
}
