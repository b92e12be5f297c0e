package dev.gpumon.capacity;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeOffer;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.fleet.ListedPod.Expression;
import dev.gpumon.fleet.ListedPod.NodeTerm;
import dev.gpumon.fleet.ListedPod.Toleration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The nodes that a pod may go to, by its node selector, node affinity and tolerations. Pure. */
public record Placement(
    Map<String, String> selector, List<NodeTerm> terms, List<Toleration> tolerations) {
  private static final NodeOffer.Taint CORDON =
      new NodeOffer.Taint("node.kubernetes.io/unschedulable", "", "NoSchedule");

  /** Why a pod may not go to a node. {@code detail} is the label, or the taint. */
  record Bar(Kind kind, String detail) {
    enum Kind {
      LABEL,
      CORDON,
      TAINT
    }
  }

  static Placement of(ListedPod.Spec pod) {
    return new Placement(
        new TreeMap<>(pod.nodeSelector()),
        pod.affinity().nodeAffinity().required().nodeSelectorTerms(),
        pod.tolerations());
  }

  /** Null if the pod may go there. */
  @Nullable Bar barOn(NodeFacts node) {
    String unmet = unmetLabel(node);
    if (unmet != null) {
      return new Bar(Bar.Kind.LABEL, unmet);
    }
    if (node.cordoned() && !tolerates(CORDON)) {
      return new Bar(Bar.Kind.CORDON, "");
    }
    for (NodeOffer.Taint taint : node.offer().taints()) {
      if (!tolerates(taint)) {
        return new Bar(
            Bar.Kind.TAINT, taint.key() + (taint.value().isEmpty() ? "" : "=" + taint.value()));
      }
    }
    return null;
  }

  /** Any one term of the affinity is enough. If none is met, the first says what is missing. */
  private @Nullable String unmetLabel(NodeFacts node) {
    for (Map.Entry<String, String> label : selector.entrySet()) {
      if (!label.getValue().equals(node.labels().get(label.getKey()))) {
        return label.getKey();
      }
    }
    List<Optional<String>> unmet = terms.stream().map(term -> unmetLabel(term, node)).toList();
    return unmet.isEmpty() || unmet.contains(Optional.<String>empty())
        ? null
        : unmet.get(0).orElseThrow();
  }

  private static Optional<String> unmetLabel(NodeTerm term, NodeFacts node) {
    if (term.matchExpressions().isEmpty() && term.matchFields().isEmpty()) {
      return Optional.of("an empty term, which no node meets");
    }
    return Stream.concat(
            term.matchExpressions().stream()
                .filter(each -> !isMet(each, node.labels().get(each.key()))),
            term.matchFields().stream().filter(each -> !isMet(each, node.name())))
        .map(Expression::key)
        .findFirst();
  }

  /** {@code value} is null for a label that is absent. */
  static boolean isMet(Expression expression, @Nullable String value) {
    return switch (expression.operator()) {
      case "In" -> value != null && expression.values().contains(value);
      case "NotIn" -> value == null || !expression.values().contains(value);
      case "Exists" -> value != null;
      case "DoesNotExist" -> value == null;
      case "Gt" -> compare(value, expression.values()) > 0;
      case "Lt" -> compare(value, expression.values()) < 0;
      default -> false;
    };
  }

  /** Zero unless both are whole numbers. */
  private static int compare(@Nullable String value, List<String> values) {
    try {
      return values.size() == 1
          ? Long.compare(Long.parseLong(String.valueOf(value)), Long.parseLong(values.get(0)))
          : 0;
    } catch (NumberFormatException e) {
      return 0;
    }
  }

  private boolean tolerates(NodeOffer.Taint taint) {
    return tolerations.stream()
        .filter(each -> each.effect().isEmpty() || each.effect().equals(taint.effect()))
        .filter(each -> each.key().isEmpty() || each.key().equals(taint.key()))
        .anyMatch(each -> each.operator().equals("Exists") || each.value().equals(taint.value()));
  }
}
