package dev.gpumon.reconcile.install;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A Kubernetes label selector in a resource of the Prometheus Operator. An empty selector matches
 * everything. The planners use it to find out which Prometheus reads which objects.
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record LabelSelector(Map<String, String> matchLabels, List<Requirement> matchExpressions) {
  public LabelSelector {
    matchLabels = requireNonNullElse(matchLabels, Map.of());
    matchExpressions = requireNonNullElse(matchExpressions, List.of());
  }

  /** One entry of matchExpressions. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Requirement(String key, String operator, List<String> values) {
    public Requirement {
      key = requireNonNullElse(key, "");
      operator = requireNonNullElse(operator, "");
      values = requireNonNullElse(values, List.of());
    }

    private boolean isMetBy(Map<String, String> labels) {
      boolean present =
          labels.containsKey(key) && (values.isEmpty() || values.contains(labels.get(key)));
      return present == (operator.equals("In") || operator.equals("Exists"));
    }

    private boolean requiresOneValue() {
      return operator.equals("In") && values.size() == 1;
    }

    private String describe() {
      if (requiresOneValue()) {
        return key + "=" + values.get(0);
      }
      return key + " " + operator + (values.isEmpty() ? "" : " " + values);
    }
  }

  public boolean matches(Map<String, String> labels) {
    return requirements().allMatch(requirement -> requirement.isMetBy(labels));
  }

  /** Returns the labels to add so that the selector matches, if it leaves no choice about them. */
  public Optional<Map<String, String>> missingLabels(Map<String, String> labels) {
    Map<String, String> added = new TreeMap<>();
    requirements()
        .filter(each -> each.requiresOneValue() && !labels.containsKey(each.key()))
        .forEach(each -> added.put(each.key(), each.values().get(0)));
    Map<String, String> all = new HashMap<>(labels);
    all.putAll(added);
    return matches(all) ? Optional.of(added) : Optional.empty();
  }

  /** Returns the requirements that these labels do not meet, as kubectl would write them. */
  public String describeUnmet(Map<String, String> labels) {
    return requirements()
        .filter(requirement -> !requirement.isMetBy(labels))
        .map(Requirement::describe)
        .collect(joining(", "));
  }

  private Stream<Requirement> requirements() {
    return Stream.concat(
        matchLabels.entrySet().stream()
            .map(
                label ->
                    new Requirement(
                        label.getKey(), "In", List.of(requireNonNullElse(label.getValue(), "")))),
        matchExpressions.stream());
  }
}
