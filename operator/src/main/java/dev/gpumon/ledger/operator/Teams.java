package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.toSet;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * A cache of each namespace's team, for {@link LedgerPart}. With it, a namespace that is created
 * and deleted between two passes is still billed to its team. Not thread-safe.
 */
public final class Teams {
  private final Function<String, Map<String, String>> listTeams;
  private final Map<String, String> teams = new HashMap<>();

  /** The namespaces that were looked up since the last pass, also those that were not found. */
  private final Set<String> lookedUp = new HashSet<>();

  private Set<String> existingAtLastPass = Set.of();

  /** {@code listTeams} takes the team label, and asks the API server for every namespace's team. */
  public Teams(Function<String, Map<String, String>> listTeams) {
    this.listTeams = listTeams;
  }

  /**
   * Caches the teams of the namespaces that hold GPUs now. It asks the API server only if one of
   * them is new, and returns whether it did.
   */
  public boolean learn(Set<String> holdingGpus, String label) {
    Set<String> unknown =
        holdingGpus.stream()
            .filter(name -> !teams.containsKey(name) && !lookedUp.contains(name))
            .collect(toSet());
    if (unknown.isEmpty()) {
      return false;
    }
    listTeams.apply(label).entrySet().stream()
        .filter(each -> unknown.contains(each.getKey()))
        .forEach(each -> teams.put(each.getKey(), each.getValue()));
    lookedUp.addAll(unknown);
    return true;
  }

  /** The teams of the namespaces that exist, and of those that have gone since the last pass. */
  public Map<String, String> forPass(String label) {
    Map<String, String> existing = listTeams.apply(label);
    existingAtLastPass = Set.copyOf(existing.keySet());
    teams.putAll(existing);
    return Map.copyOf(teams);
  }

  /**
   * Forgets the namespaces that have gone. Call it when the pass has written its days, which then
   * hold their teams.
   */
  public void stored() {
    teams.keySet().retainAll(existingAtLastPass);
    lookedUp.clear();
  }
}
