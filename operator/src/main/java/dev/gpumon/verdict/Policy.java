package dev.gpumon.verdict;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The user's part in a verdict.
 *
 * @param stackNamespace where NVIDIA's GPU Operator runs its components, if known
 */
public record Policy(
    List<Exemption> exemptions, boolean flagSlurmJobs, @Nullable String stackNamespace) {
  /** For a node with these labels. Until then, no rule with a node selector applies. */
  public Policy on(Map<String, String> nodeLabels) {
    return new Policy(
        exemptions.stream()
            .filter(rule -> nodeLabels.entrySet().containsAll(rule.nodeSelector().entrySet()))
            .map(rule -> new Exemption(rule.name(), rule.target(), rule.expires(), Map.of()))
            .toList(),
        flagSlurmJobs,
        stackNamespace);
  }
}
