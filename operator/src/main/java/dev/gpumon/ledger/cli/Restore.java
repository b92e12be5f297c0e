package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a saved ledger into a cluster whose operator may be running. The constructor only reads,
 * and decides what to write. It only ever adds hours, so a second run writes nothing. Not
 * thread-safe.
 */
final class Restore {

  private static final int MAX_TRIES = 5;

  private final StoredLedger store;
  private final List<LedgerStore.Account> savedAccounts;

  /** The days that the cluster has or will have, and whether each is closed. */
  private final NavigableMap<LocalDate, Boolean> index;

  private final Set<LocalDate> storedBefore;
  private final List<UsageDay> closedDays = new ArrayList<>();
  private final List<UsageDay> openDays = new ArrayList<>();
  private final List<LedgerStore.Account> accounts = new ArrayList<>();
  private final List<String> leftOut = new ArrayList<>();
  private int unchanged;

  /** Throws {@link BadInputException} if the file is of another ledger than the cluster's. */
  Restore(
      StoredLedger store,
      String clusterId,
      List<UsageDay> savedDays,
      List<LedgerStore.Account> savedAccounts) {
    this.store = store;
    this.savedAccounts = savedAccounts;
    index = store.index();
    storedBefore = Set.copyOf(index.keySet());
    LocalDate lastClosed =
        index.keySet().stream()
            .filter(index::get)
            .max(Comparator.naturalOrder())
            .orElse(LocalDate.MIN);
    savedDays.stream()
        .sorted(Comparator.comparing(UsageDay::day))
        .forEach(day -> planDay(isCutOff(day, clusterId) ? day.asRestored() : day, lastClosed));
    planAccounts();
  }

  /**
   * Whether the day was open in a backup of another cluster. This cluster cannot know that one's
   * hours after the backup, whereas its own would be counted or unseen.
   */
  private static boolean isCutOff(UsageDay saved, String clusterId) {
    return !saved.closed()
        && ClusterName.of(saved).filter(name -> !name.id().equals(clusterId)).isPresent();
  }

  private void planDay(UsageDay saved, LocalDate lastClosed) {
    LocalDate date = LocalDate.parse(saved.day());
    UsageDay stored = storedBefore.contains(date) ? read(date) : null;
    if (stored != null && stored.closed()) {
      compareWithClosed(saved, stored);
    } else if (saved.closed()) {
      requireNoLaterHours(saved, stored);
      closedDays.add(saved);
      index.put(date, true);
    } else if (stored == null && date.isBefore(lastClosed)) {
      // The operator is past this day, and would refuse its accounts as late.
      closedDays.add(SavedDays.closed(saved, savedAccounts));
      index.put(date, true);
    } else if (stored == null || !SavedDays.merged(stored, saved).equals(stored)) {
      openDays.add(saved);
      index.put(date, false);
    } else {
      unchanged++;
    }
  }

  private @Nullable UsageDay read(LocalDate date) {
    return store.read(date).map(LedgerStore.Day::content).orElse(null);
  }

  private void compareWithClosed(UsageDay saved, UsageDay stored) {
    if (saved.closed() && !SavedDays.haveSameHours(saved, stored)) {
      throw otherLedger(saved);
    }
    if (SavedDays.covers(stored, saved)) {
      unchanged++;
    } else {
      leftOut.add(
          "the cluster has closed "
              + saved.day()
              + " without some of the file's hours, and a closed"
              + " day never changes; gpumon usage --ledger reads them from the file");
    }
  }

  /** A closed day replaces an open one, which must not have hours that it lacks. */
  private static void requireNoLaterHours(UsageDay saved, @Nullable UsageDay stored) {
    if (stored != null && !SavedDays.covers(saved, stored)) {
      throw otherLedger(saved);
    }
  }

  private static BadInputException otherLedger(UsageDay saved) {
    return new BadInputException(
        "the file and the cluster have different hours for "
            + saved.day()
            + ", so this is another"
            + " cluster's ledger. Nothing was written. To bill both, use gpumon usage --ledger");
  }

  /** The accounts of a closed day are in that day already, unless they are marked as uncounted. */
  private void planAccounts() {
    Map<String, String> countedUntil = new HashMap<>();
    store.accounts(account -> countedUntil.put(account.name(), until(account)));
    for (LedgerStore.Account saved : savedAccounts) {
      NodeAccount content = saved.content();
      if (content == null || content.days().isEmpty()) {
        if (!countedUntil.containsKey(saved.name())) {
          leftOut.add("GpuNodeUsage " + saved.name() + " is not valid, so no day has counted it");
        }
        continue;
      }
      boolean open =
          content.days().stream()
              .anyMatch(part -> !index.getOrDefault(LocalDate.parse(part.day()), false));
      boolean further = until(saved).compareTo(countedUntil.getOrDefault(saved.name(), "")) > 0;
      if (further && (open || saved.uncounted())) {
        accounts.add(saved);
      }
    }
  }

  private static String until(LedgerStore.Account account) {
    return Stream.ofNullable(account.content())
        .flatMap(content -> content.days().stream())
        .map(NodeAccount.Part::until)
        .max(Comparator.naturalOrder())
        .orElse("");
  }

  /**
   * An open day's teams and prices go before its accounts, so that the operator bills those by
   * them. Its rows go last, since the operator marks a day as short that has rows without accounts.
   */
  void run() {
    closedDays.forEach(this::writeDay);
    openDays.forEach(day -> writeDay(day.withUsage(List.of())));
    for (LedgerStore.Account account : accounts) {
      store.write(account.name(), requireNonNull(account.content()));
      Optional.ofNullable(account.markedOn())
          .ifPresent(day -> store.markUncounted(account.name(), day));
    }
    openDays.forEach(this::writeDay);
  }

  /** The operator may create or change the day at any moment, and then the write is tried again. */
  private void writeDay(UsageDay saved) {
    LocalDate date = LocalDate.parse(saved.day());
    for (int tries = 1; ; tries++) {
      LedgerStore.Day stored = store.read(date).orElse(null);
      try {
        if (stored == null) {
          store.write(saved, /* version= */ null);
        } else if (saved.closed()) {
          store.write(saved, stored.version());
        } else {
          // The file's teams and prices win only on a day that the cluster did not have.
          UsageDay merged =
              storedBefore.contains(date)
                  ? SavedDays.merged(stored.content(), saved)
                  : SavedDays.merged(saved, stored.content());
          store.write(merged, stored.version());
        }
        return;
      } catch (KubernetesClientException e) {
        if (e.getCode() != 409 || tries == MAX_TRIES) {
          throw e;
        }
      }
    }
  }

  /** {@code verb} starts the sentence. */
  String summary(String verb) {
    return "%s %s and %s. The cluster already had %s."
        .formatted(
            verb,
            Cells.count((long) closedDays.size() + openDays.size(), "day"),
            Cells.count(accounts.size(), "account"),
            Cells.count(unchanged, "day"));
  }

  /** Says which of the file's hours the cluster will not have. */
  List<String> leftOut() {
    return leftOut;
  }
}
