package dev.gpumon.ledger;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.Grouping.By;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Collects what the lines of a {@link Statement} leave out, and says it. Not thread-safe. */
final class StatementNotes {

  private static final long HUNDRED_HOURS = Duration.ofHours(100).toSeconds();

  private final List<Grouping> groups;
  private final boolean showsNamespaces;
  private final Map<String, Long> unpricedSecondsByCard = new TreeMap<>();
  private final Set<String> format1Days = new TreeSet<>();
  private final Set<String> recordedLabels = new HashSet<>();
  private long secondsWithoutTeam;
  private long secondsWithoutNamespace;
  private boolean hasRows;

  StatementNotes(List<Grouping> groups, Statement.Selection selection) {
    this.groups = groups;
    showsNamespaces =
        selection.namespace() != null
            || groups.stream()
                .anyMatch(each -> each.by() == By.NAMESPACE || each.by() == By.WORKLOAD);
  }

  void noteDay(UsageDay day) {
    if (!day.allInFormat2()) {
      format1Days.add(day.day());
    }
  }

  /** Takes every row, also those that the statement does not select. */
  void noteRow(UsageRow row) {
    hasRows = true;
    recordedLabels.addAll(row.key().labels().keySet());
    if (row.team().equals(UsageRow.OTHER)) {
      secondsWithoutTeam += row.allocated();
    }
    if (RowSums.lostNamespace(row)) {
      secondsWithoutNamespace += row.allocated();
    }
  }

  void noteUnpriced(Rate rate, long seconds) {
    if (seconds > 0) {
      unpricedSecondsByCard.merge(rate.card(), seconds, Long::sum);
    }
  }

  List<String> missing() {
    List<String> notes = new ArrayList<>();
    if (!unpricedSecondsByCard.isEmpty()) {
      notes.add(
          "The cost leaves out hours that have no price: "
              + Text.some(
                  unpricedSecondsByCard.entrySet().stream()
                      .map(each -> formatHours(each.getValue()) + " of " + each.getKey())
                      .toList())
              + ". Set spec.usage.prices, or give --price.");
    }
    if (secondsWithoutTeam > 0) {
      notes.add(
          formatHours(secondsWithoutTeam)
              + " hours are listed under (other) instead of their team, so some teams' figures are"
              + " too low: a day had more rows than it can store.");
    }
    if (secondsWithoutNamespace > 0 && showsNamespaces) {
      notes.add(
          formatHours(secondsWithoutNamespace)
              + " hours of the cluster are stored without their namespace, so some namespaces'"
              + " figures are too low: a day had more rows than it can store.");
    }
    return notes;
  }

  List<String> remarks() {
    List<String> notes = new ArrayList<>();
    if (!format1Days.isEmpty()) {
      notes.add(
          "Format 1 has no labels, and counts idle time as underused and unavailable time as"
              + " allocated or unallocated. It counted hours of "
              + Text.some(format1Days)
              + ".");
    }
    groups.stream()
        .filter(each -> hasRows && each.by() == By.LABEL && !recordedLabels.contains(each.label()))
        .forEach(
            each ->
                notes.add(
                    "No hour has the label "
                        + each.label()
                        + ". The ledger records a label from"
                        + " when it is in spec.usage.labels."));
    return notes;
  }

  private static String formatHours(long seconds) {
    return String.format(
        Locale.ROOT, seconds < HUNDRED_HOURS ? "%.2f" : "%,.0f", PricedUsage.hours(seconds));
  }
}
