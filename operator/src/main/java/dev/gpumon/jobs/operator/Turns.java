package dev.gpumon.jobs.operator;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;

/** Orders work so that namespaces take turns, and one that floods us delays no other. */
final class Turns {
  private Turns() {}

  /** Each namespace's own items keep their order. */
  static <T> List<T> byNamespace(List<T> items, Function<T, String> namespace) {
    Map<String, Integer> counts = new HashMap<>();
    SortedMap<Integer, List<T>> rounds = new TreeMap<>();
    for (T item : items) {
      rounds
          .computeIfAbsent(
              counts.merge(namespace.apply(item), 1, Integer::sum), round -> new ArrayList<>())
          .add(item);
    }
    return rounds.values().stream().flatMap(List::stream).toList();
  }
}
