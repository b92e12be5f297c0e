package dev.gpumon.ledger.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.StoredLedger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** One pass's reading of the agents' accounts: each part goes to its open day, or is refused. */
final class AccountSorter {
  private static final Duration MOST_NODE_SKEW = Duration.ofHours(1);

  /** The days that are open, with what the accounts give them. */
  final NavigableMap<LocalDate, DaySum> sums = new TreeMap<>();

  /** The accounts of which some time is in no day. */
  final Set<String> refused = new TreeSet<>();

  /**
   * Of those, the ones to mark. One that is too much for today may only be early, and fit later.
   */
  final Set<String> toMark = new TreeSet<>();

  /** The last day of each account that is not marked. */
  final Map<String, LocalDate> lastDays = new HashMap<>();

  private final LedgerStore store;
  private final Instant now;
  private final Map<String, GpuNode> roster;
  private final NavigableMap<LocalDate, Boolean> index;
  private final LocalDate lastClosed;
  private final Map<LocalDate, Instant> closedAt = new HashMap<>();
  private final Map<LocalDate, UsageDay> stored = new HashMap<>();

  AccountSorter(
      LedgerStore store,
      NavigableMap<LocalDate, Boolean> index,
      Instant now,
      Map<String, GpuNode> roster) {
    this.store = store;
    this.index = index;
    this.now = now;
    this.roster = roster;
    lastClosed =
        index.descendingMap().entrySet().stream()
            .filter(Map.Entry::getValue)
            .map(Map.Entry::getKey)
            .findFirst()
            .orElse(LocalDate.MIN);
    Stream.concat(index.keySet().stream(), Stream.of(DaySum.dayOf(now)))
        .filter(this::isOpen)
        .forEach(this::sumOf);
    for (LocalDate day : sums.keySet()) {
      try {
        store.read(day).ifPresent(found -> stored.put(day, found.content()));
      } catch (RuntimeException e) {
        // The Bookkeeper reads it again, and reports why it cannot.
      }
    }
    store.accounts(this::count);
  }

  /** A day that the ledger lacks is closed too, once a later one is. */
  private boolean isClosed(LocalDate day) {
    return index.getOrDefault(day, !day.isAfter(lastClosed));
  }

  private boolean isOpen(LocalDate day) {
    return !isClosed(day) && !day.isAfter(DaySum.dayOf(now));
  }

  private DaySum sumOf(LocalDate day) {
    return sums.computeIfAbsent(day, unused -> new DaySum(day, now, roster));
  }

  private void count(LedgerStore.Account account) {

    if (account.uncounted()) {
      refused.add(account.name());
    } else {
      StoredLedger.date(account.lastDay()).ifPresent(day -> lastDays.put(account.name(), day));
    }
    NodeAccount content = account.content();
    if (content == null) {
      refuse(account, false);
      return;
    }
    for (NodeAccount.Part part : content.days()) {
      LocalDate day = LocalDate.parse(part.day());

      if (isImpossible(day, account)
          || (isClosed(day) && cameLate(account, part, day))
          || (isOpen(day)
              && !sumOf(day).add(account.nodeUid(), content.gpus(), part, limits(account, day)))) {
        refuse(account, day.equals(DaySum.dayOf(now)) && !isImpossible(day, account));
      }
    }
  }

  /** A new operator has no roster of the nodes that have left, but the open days remember them. */
  private DaySum.Limits limits(LedgerStore.Account account, LocalDate day) {
    if (roster.containsKey(account.nodeUid())) {
      return DaySum.Limits.NONE;
    }
    String key = Text.hash(account.nodeUid());
    if (stored.values().stream().allMatch(each -> presence(each, key).isEmpty())) {
      return new DaySum.Limits(account.written(), null);
    }
    UsageDay before = stored.get(day);
    long lived = before == null ? 0 : presence(before, key).orElse(0L);
    Instant unknownFrom =
        before == null || day.equals(DaySum.dayOf(now))
            ? DaySum.start(day)
            : Instant.parse(before.until());
    return new DaySum.Limits(
        account.written(),
        lived + Duration.between(unknownFrom, DaySum.start(day.plusDays(1))).toSeconds());
  }

  private static Optional<Long> presence(UsageDay day, String key) {
    return Stream.ofNullable(day.nodes())
        .flatMap(List::stream)
        .flatMap(alike -> Stream.ofNullable(alike.seconds().get(key)))
        .findFirst();
  }

  private void refuse(LedgerStore.Account account, boolean mayFitLater) {
    refused.add(account.name());
    if (!account.uncounted() && !mayFitLater) {
      toMark.add(account.name());
      lastDays.remove(account.name());
    }
  }

  /** A node's clock may be wrong by days, and the server's then tells. */
  private boolean isImpossible(LocalDate day, LedgerStore.Account account) {
    GpuNode node = roster.get(account.nodeUid());
    // A restore makes an account look new, and its mark then says that this day was still to come.
    boolean markedEarlier = account.markedOn() != null && day.isAfter(account.markedOn());
    return (node == null && markedEarlier)
        || DaySum.start(day).isAfter(account.written().plus(MOST_NODE_SKEW))
        || (node != null
            && DaySum.start(day.plusDays(1)).plus(MOST_NODE_SKEW).isBefore(node.created()));
  }

  /**
   * Whether the account was written after this day closed. That says nothing of the usual account,
   * which begins in the last minutes of one day and is written all through the next.
   */
  private boolean cameLate(LedgerStore.Account account, NodeAccount.Part part, LocalDate day) {
    NodeAccount content = requireNonNull(account.content());
    boolean goesOn =
        content.days().stream().anyMatch(other -> other.day().equals(day.plusDays(1).toString()));
    long seconds = part.rows().stream().mapToLong(UsageRow::capacity).sum() / content.gpus();
    if (goesOn && seconds <= 2 * DaySum.PERIOD.toSeconds()) {
      return false;
    }
    return !account
        .written()
        .isBefore(
            closedAt.computeIfAbsent(
                day, unused -> store.read(day).map(LedgerStore.Day::written).orElse(Instant.MIN)));
  }
}
