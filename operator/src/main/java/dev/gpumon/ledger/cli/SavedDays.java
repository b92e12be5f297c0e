package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.NamespaceFacts;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/** Compares and combines two copies of one day, for {@link Restore}. Pure. */
final class SavedDays {

  /** Agents round their rows again at each write, so a later copy may have a little less. */
  private static final long ROUNDING_SECONDS = 60;

  private SavedDays() {}

  static boolean haveSameHours(UsageDay first, UsageDay second) {
    return first.rows().equals(second.rows()) || (covers(first, second) && covers(second, first));
  }

  /** Whether {@code day} has at least the other's hours in each namespace, and in all. */
  static boolean covers(UsageDay day, UsageDay other) {
    Map<String, Long> seconds = allocatedByNamespace(day);
    return seenSeconds(day) + ROUNDING_SECONDS >= seenSeconds(other)
        && allocatedByNamespace(other).entrySet().stream()
            .allMatch(
                each ->
                    seconds.getOrDefault(each.getKey(), 0L) + ROUNDING_SECONDS >= each.getValue());
  }

  private static Map<String, Long> allocatedByNamespace(UsageDay day) {
    return day.usage().stream().collect(toMap(UsageRow::namespace, UsageRow::allocated, Long::sum));
  }

  private static long seenSeconds(UsageDay day) {
    return day.usage().stream().mapToLong(row -> row.capacity() - row.unseen()).sum();
  }

  /**
   * Adds to an open day what only the other copy knows: an earlier start, and the namespaces and
   * nodes that have gone. The rows are those of the copy that has seen more. The operator then
   * works them out again from the accounts of both.
   */
  static UsageDay merged(UsageDay day, UsageDay other) {
    Map<String, String> teams = new TreeMap<>(requireNonNullElse(other.teams(), Map.of()));
    teams.putAll(requireNonNullElse(day.teams(), Map.of()));
    UsageDay larger = seenSeconds(other) > seenSeconds(day) + ROUNDING_SECONDS ? other : day;
    return new UsageDay(
        day.version(),
        day.day(),
        ObjectUtils.min(day.from(), other.from()),
        day.until(),
        day.closed(),
        day.currency(),
        day.prices(),
        larger.rows(),
        teams,
        mergedNodes(day, other),
        day.sharedNamespaces(),
        day.unseenBeforeLoss(),
        mergedFormat2(day, other, larger));
  }

  private static List<UsageDay.Presence> mergedNodes(UsageDay day, UsageDay other) {
    List<UsageDay.Presence> nodes = new ArrayList<>(requireNonNullElse(day.nodes(), List.of()));
    Set<String> known =
        nodes.stream().flatMap(alike -> alike.seconds().keySet().stream()).collect(toSet());
    // A node that is listed twice counts with the longer of its times.
    Stream.ofNullable(other.nodes())
        .flatMap(List::stream)
        .filter(alike -> !known.containsAll(alike.seconds().keySet()))
        .forEach(nodes::add);
    return nodes;
  }

  private static UsageDay.@Nullable Format2 mergedFormat2(
      UsageDay day, UsageDay other, UsageDay larger) {
    UsageDay.Format2 own = day.format2() != null ? day.format2() : larger.format2();
    if (own == null) {
      return null;
    }
    Map<String, UsageDay.NamespaceLabels> namespaces = new LinkedHashMap<>();
    Stream.of(own, other.format2())
        .filter(Objects::nonNull)
        .flatMap(format -> Stream.ofNullable(format.namespaces()))
        .flatMap(List::stream)
        .forEach(namespace -> namespaces.putIfAbsent(namespace.name(), namespace));
    return new UsageDay.Format2(
        own.cluster(),
        own.clusterId(),
        !larger.allInFormat2(),
        day.restored() || other.restored(),
        larger.lookup(),
        List.copyOf(namespaces.values()));
  }

  /** Closes a day as far as it and its accounts had been counted, on the terms that it had then. */
  static UsageDay closed(UsageDay open, List<LedgerStore.Account> accounts) {
    Instant until =
        accounts.stream()
            .flatMap(account -> partsOf(account, open))
            .map(part -> Instant.parse(part.until()))
            .reduce(Instant.parse(open.until()), ObjectUtils::max);
    var sum = new DaySum(LocalDate.parse(open.day()), until, Map.of());
    for (LedgerStore.Account account : accounts) {
      partsOf(account, open)
          .forEach(
              part -> sum.add(account.nodeUid(), requireNonNull(account.content()).gpus(), part));
    }
    ClusterName cluster = ClusterName.of(open).orElse(new ClusterName("", ""));
    var settings =
        new UsageSettings(
            /* enabled= */ true,
            /* teamLabel= */ "",
            open.currency(),
            Prices.of("the prices of " + open.day(), open.prices()),
            /* retentionDays= */ 1,
            requireNonNullElse(open.sharedNamespaces(), List.of()),
            cluster.name(),
            /* poolLabel= */ "",
            /* labels= */ List.of());
    var system = new NamespaceFacts(cluster.id(), NamespaceFacts.SYSTEM, Map.of());
    return sum.finish(
        open,
        /* continues= */ false,
        settings,
        Map.of(NamespaceFacts.SYSTEM, system),
        /* close= */ true);
  }

  private static Stream<NodeAccount.Part> partsOf(LedgerStore.Account account, UsageDay day) {
    return Stream.ofNullable(account.content())
        .flatMap(content -> content.days().stream())
        .filter(part -> part.day().equals(day.day()) && !account.uncounted());
  }
}
