package dev.gpumon.ledger;

import dev.gpumon.api.NamespaceStatus;
import dev.gpumon.api.NodeAccount;
import dev.gpumon.api.UsageDay;
import dev.gpumon.api.UsageSettings;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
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
   * Nor does it close until the API server has answered for this long, so that agents have caught
   * up.
   */
  private static final Duration CALM = Duration.ofMinutes(30);

  private static final Duration MOST_SKEW = Duration.ofMinutes(5);
  private static final Duration MOST_NODE_SKEW = Duration.ofHours(1);

  private final StoredLedger store;
  private final Supplier<Instant> serverTime;
  private final Runnable onWrite;
  private final NavigableMap<LocalDate, UsageDay> recent = new TreeMap<>();
  private Instant calmSince = Instant.MAX;
  private Instant lastPass = Instant.MIN;

  /**
   * What a pass came to.
   *
   * @param months by namespace
   * @param refused the accounts that cannot be believed, whose time is unseen
   */
  public record Pass(Map<String, List<NamespaceStatus.Month>> months, List<String> refused) {}

  public Bookkeeper(StoredLedger store, Supplier<Instant> serverTime, Runnable onWrite) {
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
    LocalDate lastClosed =
        index.descendingMap().entrySet().stream()
            .filter(Map.Entry::getValue)
            .map(Map.Entry::getKey)
            .findFirst()
            .orElse(LocalDate.MIN);
    NavigableMap<LocalDate, DaySum> sums = new TreeMap<>();
    Function<LocalDate, @Nullable DaySum> open =
        day ->
            day.isAfter(today) || index.getOrDefault(day, !day.isAfter(lastClosed))
                ? null
                : sums.computeIfAbsent(day, unused -> new DaySum(day, now, roster));
    for (LocalDate day : Stream.concat(index.keySet().stream(), Stream.of(today)).toList()) {
      var unused = open.apply(day);
    }
    List<String> refused = new ArrayList<>();
    NavigableSet<LocalDate> filedUnder = new TreeSet<>();
    store.accounts(
        account -> {
          StoredLedger.date(account.lastDay()).ifPresent(filedUnder::add);
          if (!count(account, roster.get(account.nodeUid()), open)) {
            refused.add(account.name());
          }
        });
    UsageDay lastStored = null;
    for (Map.Entry<LocalDate, DaySum> each : sums.entrySet()) {
      LocalDate day = each.getKey();
      boolean close =
          !now.isBefore(since.plus(CALM))
              && !now.isBefore(DaySum.start(day.plusDays(1)).plus(CLOSES_AFTER));
      Optional<StoredLedger.Day> stored = store.read(day);
      UsageDay before = stored.map(StoredLedger.Day::content).orElse(null);
      boolean continues = index.containsKey(day.minusDays(1));
      lastStored = before != null ? before : lastStored;
      // A day that passed with no operator goes by the last teams and prices that one saw, and not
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
        store.write(next, stored.map(StoredLedger.Day::version).orElse(null));
        onWrite.run();
      }
      index.put(day, next.closed());
      recent.put(day, TenantMonths.reduced(next));
    }
    tidy(index, filedUnder, settings);
    calmSince = since;
    lastPass = now;
    return new Pass(months(YearMonth.from(today), index), refused);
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
        null);
  }

  /**
   * Returns false if a part of it is left out. A node's clock may be wrong by days, and the
   * server's then tells.
   */
  private static boolean count(
      StoredLedger.Account account,
      @Nullable GpuNode node,
      Function<LocalDate, @Nullable DaySum> open) {
    NodeAccount content = account.content();
    if (content == null) {
      return false;
    }
    boolean whole = true;
    for (NodeAccount.Part part : content.days()) {
      LocalDate day = LocalDate.parse(part.day());
      if (DaySum.start(day).isAfter(account.written().plus(MOST_NODE_SKEW))
          || (node != null
              && DaySum.start(day.plusDays(1)).plus(MOST_NODE_SKEW).isBefore(node.created()))) {
        whole = false;
      } else {
        Optional.ofNullable(open.apply(day))
            .ifPresent(sum -> sum.add(account.nodeUid(), content.gpus(), part));
      }
    }
    return whole;
  }

  /** Days are kept by their number and not their age, so no wrong date can empty the ledger. */
  private void tidy(
      NavigableMap<LocalDate, Boolean> index,
      NavigableSet<LocalDate> filedUnder,
      UsageSettings settings) {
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
            : filedUnder.headSet(closedThrough.plusDays(1))) {
      store.deleteAccounts(day);
      onWrite.run();
    }
    List<LocalDate> closed = index.keySet().stream().filter(index::get).toList();
    for (LocalDate day : closed.subList(0, Math.max(0, closed.size() - settings.retentionDays()))) {
      store.delete(day);
      index.remove(day);
      onWrite.run();
      LOG.info("deleted GpuUsage {}, which is past spec.usage.retentionDays", day);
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
