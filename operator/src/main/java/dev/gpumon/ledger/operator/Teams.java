package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.toSet;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Each namespace's team. One that comes and goes between two passes keeps its team too. For one
 * thread.
 */
public final class Teams {
  private final Function<String, Map<String, String>> list;
  private final Map<String, String> known = new HashMap<>();
  private final Set<String> asked = new HashSet<>();
  private Set<String> live = Set.of();

  /** {@code list} asks the API server for the teams by this label. */
  public Teams(Function<String, Map<String, String>> list) {
    this.list = list;
  }

  /**
   * Takes the namespaces that hold GPUs now. Returns whether it had to ask, which it does only for
   * new ones.
   */
  public boolean learn(Set<String> holding, String label) {
    Set<String> fresh =
        holding.stream()
            .filter(name -> !known.containsKey(name) && !asked.contains(name))
            .collect(toSet());
    if (!fresh.isEmpty()) {
      list.apply(label).entrySet().stream()
          .filter(each -> fresh.contains(each.getKey()))
          .forEach(each -> known.put(each.getKey(), each.getValue()));
      asked.addAll(fresh);
    }
    return !fresh.isEmpty();
  }

  /** Those that exist, and those that have gone since the last pass. */
  public Map<String, String> forPass(String label) {
    Map<String, String> now = list.apply(label);
    live = Set.copyOf(now.keySet());
    known.putAll(now);
    return Map.copyOf(known);
  }

  /** Says that the pass has written its day, which now remembers those that have gone. */
  public void stored() {
    known.keySet().retainAll(live);
    asked.clear();
  }
}
