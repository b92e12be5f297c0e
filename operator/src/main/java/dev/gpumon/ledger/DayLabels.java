package dev.gpumon.ledger;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Decides the labels of a row on one day. Tenants label their own pods, so a namespace's label
 * comes before a pod's, except in a shared namespace.
 */
final class DayLabels {

  private static final int MAX_STORED_BYTES = 100_000;

  private final Map<String, Map<String, String>> byNamespace = new HashMap<>();
  private final List<String> shared;

  /** If the day is {@code over}, it keeps the labels that it ended with. */
  DayLabels(
      @Nullable UsageDay stored,
      boolean over,
      List<String> shared,
      Map<String, NamespaceFacts> current) {
    this.shared = shared;
    Optional.ofNullable(stored)
        .map(UsageDay::format2)
        .map(UsageDay.Format2::namespaces)
        .orElse(List.of())
        .forEach(namespace -> byNamespace.put(namespace.name(), namespace.labels()));
    current.forEach(
        (name, facts) -> {
          if (!over || !byNamespace.containsKey(name)) {
            byNamespace.put(name, facts.labels());
          }
        });
  }

  UsageRow labelled(UsageRow row) {
    Map<String, String> ofNamespace = byNamespace.getOrDefault(row.namespace(), Map.of());
    if (ofNamespace.isEmpty()) {
      return row;
    }
    Map<String, String> labels = new TreeMap<>(row.key().labels());
    ofNamespace.forEach(shared.contains(row.namespace()) ? labels::putIfAbsent : labels::put);
    return row.under(row.key().withLabels(labels));
  }

  /**
   * The labels that an open day stores, because a namespace may be deleted before the day closes. A
   * namespace with hours and no label is stored too, so that a label that it gets after midnight
   * does not count for this day. A namespace that does not fit goes by its labels when the day
   * closes.
   */
  List<UsageDay.NamespaceLabels> toStore(List<UsageRow> rows) {
    Set<String> withHours = rows.stream().map(UsageRow::namespace).collect(toSet());
    List<UsageDay.NamespaceLabels> wanted =
        new TreeMap<>(byNamespace)
            .entrySet().stream()
                .map(each -> new UsageDay.NamespaceLabels(each.getKey(), each.getValue()))
                .filter(each -> !each.labels().isEmpty() || withHours.contains(each.name()))
                .sorted(
                    Comparator.comparing((UsageDay.NamespaceLabels each) -> each.labels().isEmpty())
                        .thenComparing(each -> !withHours.contains(each.name())))
                .toList();
    List<UsageDay.NamespaceLabels> kept = new ArrayList<>();
    int room = MAX_STORED_BYTES;
    for (UsageDay.NamespaceLabels namespace : wanted) {
      room -= StoredSize.of(namespace);
      if (room < 0) {
        break;
      }
      kept.add(namespace);
    }
    return kept;
  }
}
