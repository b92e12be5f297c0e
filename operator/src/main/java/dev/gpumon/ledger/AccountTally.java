package dev.gpumon.ledger;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.NodeAccount;
import dev.gpumon.api.UsageRow;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** One pass's reading of the agents' accounts: each part goes to its open day, or is refused. */
final class AccountTally {
  private static final Duration MOST_NODE_SKEW = Duration.ofHours(1);

  /** The days that are open, with what the accounts give them. */
  final NavigableMap<LocalDate, DaySum> sums = new TreeMap<>();

  /** The accounts of which some time is in no day. */
  final Set<String> refused = new TreeSet<>();

  /** Of those, the ones that are not marked yet, with the first day that lacks their time. */
  final Map<String, LocalDate> toMark = new TreeMap<>();

  /** The last day of each account that is not marked. */
  final Map<String, LocalDate> lastDays = new HashMap<>();

  private final LedgerStore store;
  private final Instant now;
  private final Map<String, GpuNode> roster;
  private final NavigableMap<LocalDate, Boolean> index;
  private final LocalDate lastClosed;
  private final Map<LocalDate, Instant> closedAt = new HashMap<>();

  AccountTally(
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
    store.accounts(this::count);
  }

  /** A day that the ledger lacks is closed too, once a later one is. */
  boolean isClosed(LocalDate day) {
    return index.getOrDefault(day, !day.isAfter(lastClosed));
  }

  private boolean isOpen(LocalDate day) {
    return !isClosed(day) && !day.isAfter(DaySum.dayOf(now));
  }

  private DaySum sumOf(LocalDate day) {
    return sums.computeIfAbsent(day, unused -> new DaySum(day, now, roster));
  }

  private void count(LedgerStore.Account account) {
    Optional<LocalDate> lastDay = StoredLedger.date(account.lastDay());
    if (account.uncounted()) {
      refused.add(account.name());
    } else {
      lastDay.ifPresent(day -> lastDays.put(account.name(), day));
    }
    NodeAccount content = account.content();
    if (content == null) {
      refuse(account, lastDay.orElse(LocalDate.MAX));
      return;
    }
    for (NodeAccount.Part part : content.days()) {
      LocalDate day = LocalDate.parse(part.day());
      if (isImpossible(day, account)
          || (isClosed(day) && cameLate(account, part, day))
          || (isOpen(day) && !sumOf(day).add(account.nodeUid(), content.gpus(), part))) {
        refuse(account, day);
      }
    }
  }

  private void refuse(LedgerStore.Account account, LocalDate day) {
    refused.add(account.name());
    if (!account.uncounted()) {
      toMark.putIfAbsent(account.name(), day);
    }
  }

  /** A node's clock may be wrong by days, and the server's then tells. */
  private boolean isImpossible(LocalDate day, LedgerStore.Account account) {
    GpuNode node = roster.get(account.nodeUid());
    return DaySum.start(day).isAfter(account.written().plus(MOST_NODE_SKEW))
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
