package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Who pays for a row on one day: its namespace's team. A tenant labels its own pods, so a pod's
 * label counts only in a namespace that the administrator has declared shared.
 */
final class DayTeams {
  private static final int MOST_BYTES = 120_000;

  private final Map<String, String> before;
  private final List<String> sharedBefore;
  private final Map<String, String> known;
  private final List<String> shared;

  /**
   * A day that is {@code over} keeps the teams that it ended with.
   *
   * @param teams of the namespaces that exist now
   */
  DayTeams(
      @Nullable UsageDay stored, boolean over, UsageSettings settings, Map<String, String> teams) {
    before = stored == null ? Map.of() : requireNonNullElse(stored.teams(), Map.of());
    sharedBefore =
        stored == null ? List.of() : requireNonNullElse(stored.sharedNamespaces(), List.of());
    known = new HashMap<>(before);
    teams.forEach(over ? known::putIfAbsent : known::put);
    // A day that 0.2.0 began has no such list.
    shared =
        over && stored != null && stored.sharedNamespaces() != null
            ? sharedBefore
            : settings.sharedNamespaces();
  }

  /** A row of an agent's account, under the team that pays. */
  UsageRow billed(UsageRow row) {
    if (row.namespace().isEmpty()) {
      return row.team().isEmpty() ? under(UsageRow.OTHER, row) : row;
    }
    return shared.contains(row.namespace()) && !row.team().isEmpty()
        ? row
        : under(teamOf(row.namespace()), row);
  }

  /** A stored row, under the team that pays now. */
  UsageRow rebilled(UsageRow row) {
    return row.namespace().isEmpty() || !podTeam(row).isEmpty()
        ? row
        : under(teamOf(row.namespace()), row);
  }

  /**
   * The team that a billed row has from its pod, then as now; empty where it is the namespace's.
   */
  String podTeam(UsageRow row) {
    String namespace = row.namespace();
    boolean byPod =
        shared.contains(namespace)
            && sharedBefore.contains(namespace)
            && !row.team().equals(teamOf(namespace))
            && !row.team().equals(before.getOrDefault(namespace, namespace));
    return byPod ? row.team() : "";
  }

  List<String> sharedNamespaces() {
    return shared;
  }

  /**
   * What an open day remembers, since a namespace may be deleted. If not all fit, those with the
   * most hours stay, and the others go by their present label.
   */
  Map<String, String> toStore(List<UsageRow> rows) {
    Map<String, Long> seconds = new HashMap<>();
    known.forEach(
        (namespace, team) -> {
          if (!team.equals(namespace)) {
            seconds.put(namespace, 0L);
          }
        });
    rows.stream()
        .filter(row -> !row.namespace().isEmpty())
        .forEach(row -> seconds.merge(row.namespace(), row.allocated(), Long::sum));
    Map<String, String> stored = new TreeMap<>();
    int room = MOST_BYTES;
    for (String namespace :
        seconds.keySet().stream()
            .sorted(
                Comparator.comparing((String name) -> teamOf(name).equals(name))
                    .thenComparing(seconds::get, Comparator.reverseOrder())
                    .thenComparing(name -> name))
            .toList()) {
      room -= StoredSize.of(Map.of(namespace, teamOf(namespace)));
      if (room < 0) {
        break;
      }
      stored.put(namespace, teamOf(namespace));
    }
    return stored;
  }

  private String teamOf(String namespace) {
    return known.getOrDefault(namespace, namespace);
  }

  private static UsageRow under(String team, UsageRow row) {
    return row.under(new UsageRow.Key(team, row.namespace(), row.workload(), row.model()));
  }
}
