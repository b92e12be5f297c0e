package dev.gpumon.ledger.operator;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.NamespaceFacts;
import dev.gpumon.ledger.Retention;
import dev.gpumon.reconcile.PartReport;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns the agents' accounts into the ledger's days, one pass at a time. {@link LedgerPart} runs
 * it. A pass works only from what is stored, so the operator may be stopped at any step. An account
 * is deleted only after its days are closed. Not thread-safe.
 */
public final class Bookkeeper {

  private static final Logger LOG = LoggerFactory.getLogger(Bookkeeper.class);

  /**
   * A day stays open for this long after its end, for nodes that could not write their accounts.
   */
  public static final Duration CLOSES_AFTER = Duration.ofHours(3);

  /**
   * A day also stays open until the passes have succeeded, and the sum of its accounts has not
   * changed, for this long. By then the agents have caught up, and any restore has ended.
   */
  private static final Duration STABLE_FOR = Duration.ofMinutes(30);

  private static final Duration MAX_CLOCK_SKEW = Duration.ofMinutes(5);

  /**
   * The result of a pass.
   *
   * @param months this month and the last, for each namespace
   * @param teamSamples the series of each team's month so far
   * @param refused the accounts that have time which is in no day
   * @param accountsMissing the open days whose accounts have gone missing
   * @param failures why a day could not be read or written
   */
  public record Pass(
      Map<String, List<NamespaceStatus.Month>> months,
      List<PartReport.Sample> teamSamples,
      List<String> refused,
      List<LocalDate> accountsMissing,
      SortedMap<LocalDate, String> failures,
      Retention retention) {}

  /** The sum of a day's accounts, and since when it has been the same. */
  private record StableSum(long gpuSeconds, Instant since) {}

  private final LedgerStore store;
  private final Supplier<Instant> serverTime;
  private final Runnable onWrite;

  /** The days of this month and the last, reduced, so that a pass need not read them all again. */
  private final NavigableMap<LocalDate, UsageDay> recentDays = new TreeMap<>();

  private final Map<LocalDate, StableSum> stableSums = new HashMap<>();

  /** Since when all passes have come on time and succeeded. Null if the last one failed. */
  private @Nullable Instant succeedingSince;

  private Instant lastPass = Instant.MIN;

  /**
   * {@code onWrite} is called after each write or deletion of a day, and each deletion of accounts.
   */
  public Bookkeeper(LedgerStore store, Supplier<Instant> serverTime, Runnable onWrite) {
    this.store = store;
    this.serverTime = serverTime;
    this.onWrite = onWrite;
  }

  /**
   * Brings the open days up to date. Run it at least every {@link LedgerTime#ACCOUNT_INTERVAL}.
   *
   * @param knownNodes by UID
   * @param namespaces by name
   */
  public Pass pass(
      Instant now,
      UsageSettings settings,
      Map<String, GpuNode> knownNodes,
      Map<String, NamespaceFacts> namespaces) {
    Instant uninterruptedSince = uninterruptedSince(now);
    // It stays null if this pass throws.
    succeedingSince = null;
    requireSameTimeAsServer(now);
    LocalDate today = LedgerTime.dayOf(now);

    var days = new StoredDays(store);
    var accounts = new AccountSorter(days, now, knownNodes);
    store.accounts(accounts::add);
    // Mark them before any day closes. Afterwards only the mark shows that an account was refused.
    accounts.toMark().forEach(account -> store.markUncounted(account, today));

    var writer = new DayWriter(days, today, settings, namespaces);
    writeOpenDays(accounts.sums(), writer, uninterruptedSince, now);
    deleteAccountsOfClosedDays(days.index(), accounts.lastDays());
    deleteOldestDays(days, settings.retentionDays(), writer.justClosed());

    succeedingSince = uninterruptedSince;
    lastPass = now;
    return new Pass(
        tenantMonths(YearMonth.from(today), days.index(), writer.failures().keySet()),
        TeamMetrics.of(recentDays.tailMap(today.withDayOfMonth(1)).values()),
        accounts.refused(),
        writer.accountsMissing(),
        writer.failures(),
        Retention.of(days.index(), settings.retentionDays()));
  }

  /** A pass that failed, a pass that is late, and a clock that was set back all start it again. */
  private Instant uninterruptedSince(Instant now) {
    boolean late = now.isAfter(lastPass.plus(LedgerTime.ACCOUNT_INTERVAL).plus(MAX_CLOCK_SKEW));
    return succeedingSince == null || late || now.isBefore(succeedingSince) ? now : succeedingSince;
  }

  private void requireSameTimeAsServer(Instant now) {
    if (Duration.between(now, serverTime.get()).abs().compareTo(MAX_CLOCK_SKEW) > 0) {
      throw new IllegalStateException(
          "the operator's clock and the API server's are over five minutes apart, so the ledger"
              + " waits");
    }
  }

  private void writeOpenDays(
      SortedMap<LocalDate, DaySum> sums,
      DayWriter writer,
      Instant uninterruptedSince,
      Instant now) {
    stableSums.keySet().retainAll(sums.keySet());
    sums.forEach(
        (day, sum) -> {
          boolean dueToClose =
              Stream.of(
                      LedgerTime.endOf(day).plus(CLOSES_AFTER),
                      uninterruptedSince.plus(STABLE_FOR),
                      unchangedSince(day, sum, now).plus(STABLE_FOR))
                  .noneMatch(now::isBefore);
          if (writer.update(day, sum, dueToClose)) {
            onWrite.run();
          }
        });
    recentDays.putAll(writer.current());
  }

  /** Notes the day's sum in this pass, and returns since when it has been that. */
  private Instant unchangedSince(LocalDate day, DaySum sum, Instant now) {
    long gpuSeconds = sum.countedGpuSeconds();
    StableSum last = stableSums.get(day);
    if (last == null || last.gpuSeconds() != gpuSeconds) {
      last = new StableSum(gpuSeconds, now);
      stableSums.put(day, last);
    }
    return last.since();
  }

  /** An account goes when its last day, and every day before that, is closed. */
  private void deleteAccountsOfClosedDays(
      NavigableMap<LocalDate, Boolean> index, NavigableSet<LocalDate> lastDaysOfAccounts) {
    Optional<LocalDate> firstOpen =
        index.entrySet().stream().filter(day -> !day.getValue()).map(Map.Entry::getKey).findFirst();
    LocalDate closedThrough = firstOpen.map(index::lowerKey).orElse(null);
    if (closedThrough == null) {
      return;
    }
    for (LocalDate day : lastDaysOfAccounts.headSet(closedThrough.plusDays(1))) {
      store.deleteAccounts(day);
      onWrite.run();
    }
  }

  private void deleteOldestDays(StoredDays days, int retentionDays, int justClosed) {
    Retention retention = Retention.of(days.index(), retentionDays);
    for (LocalDate day : retention.deletableAfterClosing(justClosed)) {
      days.delete(day);
      onWrite.run();
      LOG.info("deleted GpuUsage {}, which is past spec.usage.retentionDays", day);
    }
  }

  /** A day that {@code failed} in this pass counts only if an earlier pass has read it. */
  private Map<String, List<NamespaceStatus.Month>> tenantMonths(
      YearMonth thisMonth, NavigableMap<LocalDate, Boolean> index, Set<LocalDate> failed) {
    SortedMap<LocalDate, Boolean> wanted = index.tailMap(thisMonth.minusMonths(1).atDay(1));
    recentDays.keySet().retainAll(wanted.keySet());
    wanted.forEach(
        (day, closed) -> {
          UsageDay cached = recentDays.get(day);
          boolean mustRead = cached == null ? !failed.contains(day) : cached.closed() != closed;
          if (mustRead) {
            store
                .read(day)
                .ifPresent(stored -> recentDays.put(day, TenantMonths.reduced(stored.content())));
          }
        });
    return TenantMonths.of(thisMonth, recentDays.values());
  }
}
