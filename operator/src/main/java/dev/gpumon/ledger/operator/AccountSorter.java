package dev.gpumon.ledger.operator;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.RowSums;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Sorts the agents' accounts for one pass of the {@link Bookkeeper}: each part of an account is
 * added to its open day, or is refused. Not thread-safe.
 */
final class AccountSorter {
  private static final Duration MAX_NODE_CLOCK_SKEW = Duration.ofHours(1);

  /** What became of one day's part of an account. */
  private enum Placement {
    /** It is in its day, or was when that day closed. */
    COUNTED,
    /** It claims more than today has room for so far. It may only be early, and fit later. */
    REFUSED_FOR_NOW,
    REFUSED
  }

  private final StoredDays days;
  private final Instant now;
  private final LocalDate today;
  private final Map<String, GpuNode> knownNodes;
  private final LocalDate lastClosed;
  private final Map<LocalDate, UsageDay> storedOpenDays = new HashMap<>();
  private final NavigableMap<LocalDate, DaySum> sums = new TreeMap<>();
  private final Set<String> refused = new TreeSet<>();
  private final Set<String> toMark = new TreeSet<>();
  private final NavigableSet<LocalDate> lastDays = new TreeSet<>();

  /** Reads the open days. {@code knownNodes} are by UID. */
  AccountSorter(StoredDays days, Instant now, Map<String, GpuNode> knownNodes) {
    this.days = days;
    this.now = now;
    this.knownNodes = knownNodes;
    today = LedgerTime.dayOf(now);
    lastClosed =
        days.index().descendingMap().entrySet().stream()
            .filter(Map.Entry::getValue)
            .map(Map.Entry::getKey)
            .findFirst()
            .orElse(LocalDate.MIN);
    Stream.concat(days.index().keySet().stream(), Stream.of(today))
        .filter(this::isOpen)
        .forEach(this::sumOf);
    for (LocalDate day : sums.keySet()) {
      try {
        days.readOpen(day).ifPresent(stored -> storedOpenDays.put(day, stored));
      } catch (RuntimeException e) {
        // This must not stop the other days. The DayWriter tries again, and reports the error.
      }
    }
  }

  /** The open days, with what the accounts have added to them. */
  NavigableMap<LocalDate, DaySum> sums() {
    return sums;
  }

  /** The names of the accounts that have time which is in no day. */
  List<String> refused() {
    return List.copyOf(refused);
  }

  /** The names of the accounts that are refused for good, and are not yet marked as uncounted. */
  Set<String> toMark() {
    return toMark;
  }

  /** The last days of the accounts that may be deleted when their days have closed. */
  NavigableSet<LocalDate> lastDays() {
    return lastDays;
  }

  void add(LedgerStore.Account account) {
    Set<Placement> placements = EnumSet.noneOf(Placement.class);
    NodeAccount content = account.content();
    if (content == null) {
      placements.add(Placement.REFUSED);
    } else {
      content.days().forEach(part -> placements.add(place(account, content, part)));
    }

    if (account.uncounted()) {
      refused.add(account.name());
    } else if (placements.contains(Placement.REFUSED)) {
      refused.add(account.name());
      toMark.add(account.name());
    } else {
      if (placements.contains(Placement.REFUSED_FOR_NOW)) {
        refused.add(account.name());
      }
      LedgerTime.parseDay(account.lastDay()).ifPresent(lastDays::add);
    }
  }

  private Placement place(LedgerStore.Account account, NodeAccount content, NodeAccount.Part part) {
    LocalDate day = LocalDate.parse(part.day());
    if (isImpossible(day, account)) {
      return Placement.REFUSED;
    }
    boolean counted;
    if (isClosed(day)) {
      counted =
          isUsualOverlap(content, part, day) || account.written().isBefore(days.closedAt(day));
    } else {
      // A day that has not begun by the operator's clock is left to a later pass.
      counted =
          day.isAfter(today)
              || sumOf(day).add(account.nodeUid(), content.gpus(), part, limits(account, day));
    }
    if (counted) {
      return Placement.COUNTED;
    }
    return day.equals(today) ? Placement.REFUSED_FOR_NOW : Placement.REFUSED;
  }

  /** A day that the ledger does not have counts as closed too, once a later day is. */
  private boolean isClosed(LocalDate day) {
    return days.index().getOrDefault(day, !day.isAfter(lastClosed));
  }

  private boolean isOpen(LocalDate day) {
    return !isClosed(day) && !day.isAfter(today);
  }

  private DaySum sumOf(LocalDate day) {
    return sums.computeIfAbsent(day, unused -> new DaySum(day, now, knownNodes));
  }

  /**
   * Whether the account cannot have hours on this day. A node's clock may be wrong by days, and the
   * times that the API server has stored show that.
   */
  private boolean isImpossible(LocalDate day, LedgerStore.Account account) {
    if (LedgerTime.startOf(day).isAfter(account.written().plus(MAX_NODE_CLOCK_SKEW))) {
      return true;
    }
    GpuNode node = knownNodes.get(account.nodeUid());
    if (node != null) {
      return LedgerTime.endOf(day).plus(MAX_NODE_CLOCK_SKEW).isBefore(node.created());
    }
    // A restore makes an account look newly written. Its mark still shows that this day was then in
    // the future.
    return account.markedOn() != null && day.isAfter(account.markedOn());
  }

  /**
   * Whether this is the short first part of an account that goes on into the next day. An account
   * usually begins in the last minutes of one day and is written all through the next, so a write
   * after the first day has closed does not mean that this part came too late.
   */
  private static boolean isUsualOverlap(NodeAccount content, NodeAccount.Part part, LocalDate day) {
    String nextDay = day.plusDays(1).toString();
    boolean goesOn = content.days().stream().anyMatch(other -> other.day().equals(nextDay));
    long seconds = RowSums.capacity(part.usage()) / content.gpus();
    return goesOn && seconds <= 2 * LedgerTime.ACCOUNT_INTERVAL.toSeconds();
  }

  /**
   * An operator that has just started does not know the nodes that have left. The open days have
   * stored how long those were there, and that limits their accounts.
   */
  private DaySum.Limits limits(LedgerStore.Account account, LocalDate day) {
    if (knownNodes.containsKey(account.nodeUid())) {
      return DaySum.Limits.NONE;
    }
    String hash = Text.hash(account.nodeUid());
    if (storedOpenDays.values().stream().allMatch(each -> presentSeconds(each, hash).isEmpty())) {
      return new DaySum.Limits(account.written(), /* maxSeconds= */ null);
    }
    UsageDay stored = storedOpenDays.get(day);
    long knownSeconds = stored == null ? 0 : presentSeconds(stored, hash).orElse(0L);
    Instant unknownFrom =
        stored == null || day.equals(today)
            ? LedgerTime.startOf(day)
            : Instant.parse(stored.until());
    long unknownSeconds = Duration.between(unknownFrom, LedgerTime.endOf(day)).toSeconds();
    return new DaySum.Limits(account.written(), knownSeconds + unknownSeconds);
  }

  private static Optional<Long> presentSeconds(UsageDay day, String nodeHash) {
    return Stream.ofNullable(day.nodes())
        .flatMap(List::stream)
        .flatMap(alike -> Stream.ofNullable(alike.seconds().get(nodeHash)))
        .findFirst();
  }
}
