package dev.gpumon.ledger;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.ledger.operator.Bookkeeper;
import java.time.Instant;
import java.time.LocalDate;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the {@link Bookkeeper} needs of the place where days and accounts are kept. */
public interface LedgerStore {
  /** {@code written} is when the store last took it, by the store's clock. */
  record Day(UsageDay content, String version, Instant written) {}

  /**
   * An agent's account.
   *
   * @param content null if it cannot be believed
   * @param written when the store last took it
   * @param markedOn the day on which it got the mark of {@link #markUncounted}
   */
  record Account(
      String name,
      String nodeUid,
      @Nullable NodeAccount content,
      String lastDay,
      Instant written,
      @Nullable LocalDate markedOn) {
    public boolean uncounted() {
      return markedOn != null;
    }
  }

  /** Whether each day is closed. */
  NavigableMap<LocalDate, Boolean> index();

  Optional<Day> read(LocalDate day);

  /** It fails unless the stored day is still of this {@code version}; null stands for none. */
  void write(UsageDay day, @Nullable String version);

  void delete(LocalDate day);

  void accounts(Consumer<Account> each);

  /** Says that some of this account's hours are in no day, so that it is kept. */
  void markUncounted(String account, LocalDate today);

  /** Those whose last day this is, except the uncounted. */
  void deleteAccounts(LocalDate lastDay);
}
