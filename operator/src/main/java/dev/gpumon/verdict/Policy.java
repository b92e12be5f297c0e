package dev.gpumon.verdict;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings with which a user changes verdicts.
 *
 * @param stackNamespace where NVIDIA's GPU Operator runs its components, if known
 */
public record Policy(
    List<Exemption> exemptions, boolean flagSlurmJobs, @Nullable String stackNamespace) {
  /**
   * The policy for a node with these labels. A rule with a node selector applies only after this
   * call.
   */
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
