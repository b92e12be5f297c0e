package dev.gpumon.verdict;

import dev.gpumon.base.Resources;
import dev.gpumon.base.kube.Metadata;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What people call the job or service that a pod belongs to. The ledger, the reports' holders and
 * the metrics all use this name. workloads.tsv lists the frameworks' labels.
 *
 * <p>A pod's author chooses its labels, so verdicts and exemptions go by the pod's owner instead.
 */
public record Workload(String kind, String name) {

  private static final List<Rule> RULES =
      Resources.table(Workload.class, "workloads.tsv").stream().map(Rule::of).toList();

  /** {@code condition} is empty, or a label and its value. */
  private record Rule(String kind, String label, Pattern name, List<String> condition) {

    static Rule of(List<String> row) {
      List<String> condition =
          row.get(3).equals("-") ? List.of() : List.of(row.get(3).split("=", 2));
      return new Rule(row.get(0), row.get(1), Pattern.compile(row.get(2)), condition);
    }

    @Nullable Workload apply(PodFacts pod) {
      String value = valueOf(label, pod);
      if (value.isEmpty()
          || !(condition.isEmpty() || valueOf(condition.get(0), pod).equals(condition.get(1)))) {
        return null;
      }
      Matcher match = name.matcher(value);
      return match.matches() ? new Workload(kind, match.group(1)) : null;
    }

    private static String valueOf(String label, PodFacts pod) {
      return switch (label) {
        case "@owner" -> pod.ownerName();
        case "@kind" -> pod.ownerKind();
        default -> pod.labels().getOrDefault(label, "");
      };
    }
  }

  public static Workload of(PodFacts pod) {
    for (Rule rule : RULES) {
      Workload named = rule.apply(pod);
      if (named != null) {
        return named;
      }
    }
    return new Workload(pod.ownerKind(), pod.ownerName());
  }

  public static Workload of(Metadata pod) {
    PodOwner owner = PodOwner.of(pod);
    return of(
        new PodFacts(
            pod.uid(),
            pod.namespace(),
            pod.name(),
            pod.labels(),
            owner.kind(),
            owner.name(),
            /* finished= */ false,
            List.of()));
  }

  /** Such as JobSet/train. */
  public String id() {
    return kind + "/" + name;
  }
}
