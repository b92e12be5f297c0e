package dev.gpumon.ledger.operator;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.RowLookup;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.NamespaceFacts;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes the open days for one pass of the {@link Bookkeeper}, and collects what happened. A day
 * that cannot be read or written does not stop the others. Not thread-safe.
 */
final class DayWriter {
  private final StoredDays days;
  private final LocalDate today;
  private final UsageSettings settings;
  private final Map<String, NamespaceFacts> namespaces;

  private final Map<LocalDate, UsageDay> current = new HashMap<>();
  private final List<LocalDate> accountsMissing = new ArrayList<>();
  private final SortedMap<LocalDate, String> failures = new TreeMap<>();
  private int justClosed;

  /** The latest day so far that was stored before this pass. */
  private @Nullable UsageDay lastStored;

  /** Whether an earlier day could not be created. Closing a later day would close that one too. */
  private boolean earlierDayMissing;

  DayWriter(
      StoredDays days,
      LocalDate today,
      UsageSettings settings,
      Map<String, NamespaceFacts> namespaces) {
    this.days = days;
    this.today = today;
    this.settings = settings;
    this.namespaces = namespaces;
  }

  /** Brings one day up to date, and returns whether that took a write. Give the oldest first. */
  boolean update(LocalDate day, DaySum sum, boolean dueToClose) {
    try {
      boolean close = dueToClose && !earlierDayMissing;
      UsageDay content = contentOf(day, sum, close);
      boolean wrote = days.writeIfChanged(day, content);
      if (wrote && close) {
        justClosed++;
      }
      if (content.unseenBeforeLoss() != null) {
        accountsMissing.add(day);
      }
      current.put(day, TenantMonths.reduced(content));
      return wrote;
    } catch (RuntimeException e) {
      failures.put(day, Text.cause(e));
      earlierDayMissing |= !days.index().containsKey(day);
      return false;
    }
  }

  private UsageDay contentOf(LocalDate day, DaySum sum, boolean close) {
    UsageDay stored = days.readOpen(day).orElse(null);
    LocalDate dayBefore = day.minusDays(1);
    boolean continues = days.index().containsKey(dayBefore) || failures.containsKey(dayBefore);
    if (stored != null) {
      lastStored = stored;
      return stored.closed() ? stored : sum.finish(stored, continues, settings, namespaces, close);
    }
    // If the operator was down for a whole day, that day uses the last teams and prices that an
    // operator knew, and not today's.
    boolean missed = continues && day.isBefore(today);
    UsageDay basis = missed && lastStored != null ? teamsAndPricesOf(lastStored) : null;
    return sum.finish(basis, continues, settings, namespaces, close);
  }

  private static UsageDay teamsAndPricesOf(UsageDay day) {
    return new UsageDay(
        day.version(),
        day.day(),
        day.from(),
        day.until(),
        /* closed= */ false,
        day.currency(),
        day.prices(),
        /* rows= */ List.of(),
        day.teams(),
        /* nodes= */ null,
        day.sharedNamespaces(),
        /* unseenBeforeLoss= */ null,
        termsOf(day.format2()));
  }

  private static UsageDay.@Nullable Format2 termsOf(UsageDay.@Nullable Format2 all) {
    return all == null
        ? null
        : new UsageDay.Format2(
            all.cluster(),
            all.clusterId(),
            /* mixed= */ false,
            /* restored= */ false,
            RowLookup.EMPTY,
            all.namespaces());
  }

  /** The days that are now up to date, each {@linkplain TenantMonths#reduced reduced}. */
  Map<LocalDate, UsageDay> current() {
    return current;
  }

  List<LocalDate> accountsMissing() {
    return accountsMissing;
  }

  SortedMap<LocalDate, String> failures() {
    return failures;
  }

  /** How many days this pass has closed. */
  int justClosed() {
    return justClosed;
  }
}
