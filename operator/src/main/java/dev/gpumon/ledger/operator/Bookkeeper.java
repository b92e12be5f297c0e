package dev.gpumon.ledger.operator;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.Retention;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns the agents' accounts into the ledger's days. All that a pass goes by is stored, so it may
 * end at any step. An account is deleted only after its days are closed. For one thread.
 */
public final class Bookkeeper {

  private static final Logger LOG = LoggerFactory.getLogger(Bookkeeper.class);

  /** A day stays open this long after its end, for nodes that were cut off. */
  public static final Duration CLOSES_AFTER = Duration.ofHours(3);

  /**
   * Nor does it close until the API server has answered, and its accounts have not changed, for
   * this long. Agents have then caught up, and a restore has ended.
   */
  private static final Duration CALM = Duration.ofMinutes(30);

  private static final Duration MOST_SKEW = Duration.ofMinutes(5);

  /** What a day's accounts have added up to since some time. */
  private record Steady(long seconds, Instant since) {}

  private final LedgerStore store;
  private final Supplier<Instant> serverTime;
  private final Runnable onWrite;
  private final NavigableMap<LocalDate, UsageDay> recent = new TreeMap<>();
  private final Map<LocalDate, Steady> steady = new HashMap<>();
  private Instant calmSince = Instant.MAX;
  private Instant lastPass = Instant.MIN;

  /**
   * What a pass came to.
   *
   * @param months by namespace
   * @param refused the accounts of which some time is in no day
   * @param accountsMissing the open days whose accounts have gone missing
   * @param failures why a day could not be read or written
   */
  public record Pass(
      Map<String, List<NamespaceStatus.Month>> months,
      List<String> refused,
      List<LocalDate> accountsMissing,
      SortedMap<LocalDate, String> failures,
      Retention retention) {}

  public Bookkeeper(LedgerStore store, Supplier<Instant> serverTime, Runnable onWrite) {
    this.store = store;
    this.serverTime = serverTime;
    this.onWrite = onWrite;
  }

  /**
   * Run it every {@link DaySum#PERIOD}, or more often.
   *
   * @param roster by UID
   * @param teams of every namespace
   */
  public Pass pass(
      Instant now, UsageSettings settings, Map<String, GpuNode> roster, Map<String, String> teams) {
    Instant since =
        now.isAfter(lastPass.plus(DaySum.PERIOD).plus(MOST_SKEW)) || now.isBefore(calmSince)
            ? now
            : calmSince;
    calmSince = Instant.MAX;
    if (Duration.between(now, serverTime.get()).abs().compareTo(MOST_SKEW) > 0) {
      throw new IllegalStateException(
          "the operator's clock and the API server's are over five minutes apart, so the ledger"
              + " waits");
    }
    LocalDate today = DaySum.dayOf(now);
    NavigableMap<LocalDate, Boolean> index = store.index();
    var tally = new AccountSorter(store, index, now, roster);
    // Before a day closes, since nothing but the mark tells afterwards that an account was refused.
    tally.toMark.forEach(account -> store.markUncounted(account, today));
    steady.keySet().retainAll(tally.sums.keySet());
    List<LocalDate> accountsMissing = new ArrayList<>();
    SortedMap<LocalDate, String> failures = new TreeMap<>();
    UsageDay lastStored = null;
    int justClosed = 0;
    boolean earlierOpen = false;
    for (Map.Entry<LocalDate, DaySum> each : tally.sums.entrySet()) {
      LocalDate day = each.getKey();
      // Closing a later day would close one that could not be stored at all.
      boolean close = isDue(day, each.getValue().counted(), since, now) && !earlierOpen;
      boolean wrote = false;
      try {
        Optional<LedgerStore.Day> stored = store.read(day);
        UsageDay before = stored.map(LedgerStore.Day::content).orElse(null);
        boolean continues =
            index.containsKey(day.minusDays(1)) || failures.containsKey(day.minusDays(1));
        lastStored = before != null ? before : lastStored;
        // A day that passed with no operator goes by the last teams and prices that one saw, and
        // not
        // by today's.
        UsageDay basis =
            before == null && lastStored != null && continues && day.isBefore(today)
                ? termsOf(lastStored)
                : before;
        UsageDay next =
            before != null && before.closed()
                ? before
                : each.getValue().finish(basis, continues, settings, teams, close);

        if (!next.equals(before)) {
          store.write(next, stored.map(LedgerStore.Day::version).orElse(null));
          wrote = true;
          justClosed += close ? 1 : 0;
        }
        if (next.unseenBeforeLoss() != null) {
          accountsMissing.add(day);
        }
        index.put(day, next.closed());
        recent.put(day, TenantMonths.reduced(next));
      } catch (RuntimeException e) {
        failures.put(day, Text.cause(e));
        earlierOpen |= !index.containsKey(day);
      }
      if (wrote) {
        onWrite.run();
      }
    }

    deleteCountedAccounts(index, tally);
    for (LocalDate day : Retention.of(index, settings.retentionDays()).pushedOutBy(justClosed)) {
      store.delete(day);
      index.remove(day);
      onWrite.run();
      LOG.info("deleted GpuUsage {}, which is past spec.usage.retentionDays", day);
    }
    calmSince = since;
    lastPass = now;
    Retention retention = Retention.of(index, settings.retentionDays());
    index.keySet().removeIf(day -> failures.containsKey(day) && !recent.containsKey(day));
    return new Pass(
        months(YearMonth.from(today), index),
        List.copyOf(tally.refused),
        accountsMissing,
        failures,
        retention);
  }

  private boolean isDue(LocalDate day, long counted, Instant calm, Instant now) {
    Steady last =
        steady.merge(
            day, new Steady(counted, now), (was, is) -> was.seconds() == is.seconds() ? was : is);
    return Stream.of(
            calm.plus(CALM),
            last.since().plus(CALM),
            DaySum.start(day.plusDays(1)).plus(CLOSES_AFTER))
        .noneMatch(now::isBefore);
  }

  private static UsageDay termsOf(UsageDay day) {
    return new UsageDay(
        day.version(),
        day.day(),
        day.from(),
        day.until(),
        false,
        day.currency(),
        day.prices(),
        List.of(),
        day.teams(),
        null,
        day.sharedNamespaces(),
        null);
  }

  private void deleteCountedAccounts(NavigableMap<LocalDate, Boolean> index, AccountSorter tally) {
    LocalDate firstOpen =
        index.entrySet().stream()
            .filter(day -> !day.getValue())
            .map(Map.Entry::getKey)
            .findFirst()
            .orElse(LocalDate.MIN);
    LocalDate closedThrough = index.lowerKey(firstOpen);
    for (LocalDate day :
        closedThrough == null
            ? Set.<LocalDate>of()
            : new TreeSet<>(tally.lastDays.values()).headSet(closedThrough.plusDays(1))) {
      store.deleteAccounts(day);
      onWrite.run();
    }
  }

  private Map<String, List<NamespaceStatus.Month>> months(
      YearMonth current, NavigableMap<LocalDate, Boolean> index) {
    SortedMap<LocalDate, Boolean> wanted = index.tailMap(current.minusMonths(1).atDay(1));
    recent.keySet().retainAll(wanted.keySet());
    wanted.forEach(
        (day, closed) -> {
          UsageDay known = recent.get(day);
          if (known == null || known.closed() != closed) {
            store
                .read(day)
                .ifPresent(stored -> recent.put(day, TenantMonths.reduced(stored.content())));
          }
        });
    return TenantMonths.of(current, recent.values());
  }
}
