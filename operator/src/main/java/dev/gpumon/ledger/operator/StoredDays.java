package dev.gpumon.ledger.operator;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.ledger.LedgerStore;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;

/**
 * The ledger's days as one pass of the {@link Bookkeeper} sees them. It reads each open day once. A
 * write names the version that was read, so it fails if someone else has changed the day since. Not
 * thread-safe.
 */
final class StoredDays {
  private final LedgerStore store;
  private final NavigableMap<LocalDate, Boolean> index;
  private final Map<LocalDate, Optional<LedgerStore.Day>> openDays = new HashMap<>();
  private final Map<LocalDate, Instant> closingTimes = new HashMap<>();

  StoredDays(LedgerStore store) {
    this.store = store;
    index = store.index();
  }

  /** Says of each stored day whether it is closed. It follows this pass's writes and deletions. */
  NavigableMap<LocalDate, Boolean> index() {
    return Collections.unmodifiableNavigableMap(index);
  }

  /** Returns the day as it was before this pass wrote it. A read that failed is tried again. */
  Optional<UsageDay> readOpen(LocalDate day) {
    return stored(day).map(LedgerStore.Day::content);
  }

  private Optional<LedgerStore.Day> stored(LocalDate day) {
    return openDays.computeIfAbsent(day, store::read);
  }

  /** When a closed day was last written, or {@link Instant#MIN} if the ledger does not have it. */
  Instant closedAt(LocalDate day) {
    return closingTimes.computeIfAbsent(
        day, unused -> store.read(day).map(LedgerStore.Day::written).orElse(Instant.MIN));
  }

  /** Writes the day unless it is stored just so. Returns whether it wrote. */
  boolean writeIfChanged(LocalDate day, UsageDay content) {
    boolean changed = !readOpen(day).equals(Optional.of(content));
    if (changed) {
      store.write(content, stored(day).map(LedgerStore.Day::version).orElse(null));
    }
    index.put(day, content.closed());
    return changed;
  }

  void delete(LocalDate day) {
    store.delete(day);
    index.remove(day);
  }
}
