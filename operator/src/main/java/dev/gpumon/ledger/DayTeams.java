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
 * Decides which team pays for a row on one day: the team of the row's namespace. A tenant labels
 * its own pods, so a pod's label counts only in a namespace that the administrator has declared
 * shared.
 */
final class DayTeams {
  private static final int MAX_STORED_BYTES = 120_000;

  private final Map<String, String> storedTeams;
  private final List<String> storedShared;
  private final Map<String, String> teams;
  private final List<String> shared;

  /**
   * Combines what the day has stored with what is true now.
   *
   * @param over whether the day has ended, and so keeps the teams that it ended with
   * @param current the namespaces that exist now
   */
  DayTeams(
      @Nullable UsageDay stored,
      boolean over,
      UsageSettings settings,
      Map<String, NamespaceFacts> current) {
    storedTeams = stored == null ? Map.of() : requireNonNullElse(stored.teams(), Map.of());
    teams = new HashMap<>(storedTeams);
    current.forEach(
        (name, facts) -> teams.merge(name, facts.team(), (was, now) -> over ? was : now));
    // A day that version 0.2.0 began has no list of shared namespaces.
    List<String> listed = stored == null ? null : stored.sharedNamespaces();
    storedShared = requireNonNullElse(listed, List.of());
    shared = over && listed != null ? listed : settings.sharedNamespaces();
  }

  /** Puts a row of an agent's account under the team that pays. */
  UsageRow billed(UsageRow row) {
    if (row.namespace().isEmpty()) {
      return row.team().isEmpty() ? withTeam(UsageRow.OTHER, row) : row;
    }
    boolean podNamesTeam = shared.contains(row.namespace()) && !row.team().isEmpty();
    return podNamesTeam ? row : withTeam(teamOf(row.namespace()), row);
  }

  /** Puts a stored row under the team that pays now. */
  UsageRow rebilled(UsageRow row) {
    boolean keepsTeam = row.namespace().isEmpty() || !podTeam(row).isEmpty();
    return keepsTeam ? row : withTeam(teamOf(row.namespace()), row);
  }

  /**
   * The team of a billed row, if it comes from a pod's label both by the stored settings and by the
   * present ones. Empty if the row has its namespace's team.
   */
  String podTeam(UsageRow row) {
    String namespace = row.namespace();
    boolean alwaysShared = shared.contains(namespace) && storedShared.contains(namespace);
    boolean namespacesTeam =
        row.team().equals(teamOf(namespace))
            || row.team().equals(storedTeams.getOrDefault(namespace, namespace));
    return alwaysShared && !namespacesTeam ? row.team() : "";
  }

  List<String> sharedNamespaces() {
    return shared;
  }

  /**
   * The teams that an open day stores, because a namespace may be deleted before the day closes. If
   * not all fit, those with a team label and the most hours are stored, and the others will go by
   * their label at that time.
   */
  Map<String, String> toStore(List<UsageRow> rows) {
    Map<String, Long> seconds = new HashMap<>();
    teams.keySet().stream().filter(this::hasTeamLabel).forEach(name -> seconds.put(name, 0L));
    rows.stream()
        .filter(row -> !row.namespace().isEmpty())
        .forEach(row -> seconds.merge(row.namespace(), row.allocated(), Long::sum));
    Comparator<String> mostNeededFirst =
        Comparator.comparing((String namespace) -> !hasTeamLabel(namespace))
            .thenComparing(seconds::get, Comparator.reverseOrder())
            .thenComparing(Comparator.naturalOrder());

    Map<String, String> kept = new TreeMap<>();
    int room = MAX_STORED_BYTES;
    for (String namespace : seconds.keySet().stream().sorted(mostNeededFirst).toList()) {
      room -= StoredSize.of(Map.of(namespace, teamOf(namespace)));
      if (room < 0) {
        break;
      }
      kept.put(namespace, teamOf(namespace));
    }
    return kept;
  }

  private boolean hasTeamLabel(String namespace) {
    return !teamOf(namespace).equals(namespace);
  }

  private String teamOf(String namespace) {
    return teams.getOrDefault(namespace, namespace);
  }

  private static UsageRow withTeam(String team, UsageRow row) {
    return row.under(row.key().withTeam(team));
  }
}
