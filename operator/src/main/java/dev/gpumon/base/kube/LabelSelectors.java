package dev.gpumon.base.kube;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Kubernetes label selectors, as they stand in other projects' resources. */
public final class LabelSelectors {
  private LabelSelectors() {}

  /** An absent selector matches nothing, and an empty one everything. */
  public static boolean match(JsonNode selector, Map<String, String> labels) {
    return selector.isObject() && terms(selector).allMatch(term -> term.holds(labels));
  }

  /** The labels that would make it match, if it leaves no choice about them. */
  public static Optional<Map<String, String>> missing(
      JsonNode selector, Map<String, String> labels) {
    Map<String, String> added = new TreeMap<>();
    terms(selector)
        .filter(
            term ->
                term.operator().equals("In")
                    && term.values().size() == 1
                    && !labels.containsKey(term.key()))
        .forEach(term -> added.put(term.key(), term.values().get(0)));
    Map<String, String> all = new HashMap<>(labels);
    all.putAll(added);
    return match(selector, all) ? Optional.of(added) : Optional.empty();
  }

  /** The terms that these labels do not meet, as kubectl would write them. */
  public static String unmet(JsonNode selector, Map<String, String> labels) {
    return terms(selector)
        .filter(term -> !term.holds(labels))
        .map(Term::describe)
        .collect(joining(", "));
  }

  private record Term(String key, String operator, List<String> values) {
    boolean holds(Map<String, String> labels) {
      boolean present =
          labels.containsKey(key) && (values.isEmpty() || values.contains(labels.get(key)));
      return present == (operator.equals("In") || operator.equals("Exists"));
    }

    String describe() {
      return operator.equals("In") && values.size() == 1
          ? key + "=" + values.get(0)
          : key + " " + operator + (values.isEmpty() ? "" : " " + values);
    }
  }

  private static Stream<Term> terms(JsonNode selector) {
    return Stream.concat(
        selector
            .path("matchLabels")
            .propertyStream()
            .map(label -> new Term(label.getKey(), "In", List.of(label.getValue().asText()))),
        selector
            .path("matchExpressions")
            .valueStream()
            .map(
                term ->
                    new Term(
                        term.path("key").asText(),
                        term.path("operator").asText(),
                        term.path("values").valueStream().map(JsonNode::asText).toList())));
  }
}
