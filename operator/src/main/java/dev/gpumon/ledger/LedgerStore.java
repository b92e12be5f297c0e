package dev.gpumon.ledger;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import java.time.Instant;
import java.time.LocalDate;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Where the ledger's days and the agents' accounts are kept, as the operator needs it. {@link
 * StoredLedger} keeps them in the API server, and tests keep them in memory.
 */
public interface LedgerStore {
  /**
   * A stored day.
   *
   * @param version what {@link #write} needs in order to replace it
   * @param written when it was last written, by the store's clock
   */
  record Day(UsageDay content, String version, Instant written) {}

  /**
   * A stored account of an agent.
   *
   * @param content null if it is not valid
   * @param lastDay the last day that it covers, as its label says
   * @param written when it was last written, by the store's clock
   * @param markedOn the day on which {@link #markUncounted} marked it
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

  /**
   * Lists the stored days, and says of each whether it is closed. The caller may change the map.
   */
  NavigableMap<LocalDate, Boolean> index();

  Optional<Day> read(LocalDate day);

  /**
   * Replaces the stored day, and fails unless that still has this {@code version}. With null it
   * creates the day, and fails if there is one.
   */
  void write(UsageDay day, @Nullable String version);

  void delete(LocalDate day);

  /** Reads all accounts, one at a time. */
  void accounts(Consumer<Account> each);

  /** Marks an account that has hours which are in no day, so that it is never deleted. */
  void markUncounted(String account, LocalDate today);

  /** Deletes the accounts whose last day this is, except those that are marked as uncounted. */
  void deleteAccounts(LocalDate lastDay);
}
