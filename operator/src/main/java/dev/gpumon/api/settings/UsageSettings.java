package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.base.input.BadInputException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.usage, checked and with its defaults: the settings of the ledger.
 *
 * @param cluster empty if the user has not named it
 * @param poolLabel empty for none
 */
public record UsageSettings(
    boolean enabled,
    String teamLabel,
    String currency,
    Prices prices,
    int retentionDays,
    List<String> sharedNamespaces,
    String cluster,
    String poolLabel,
    List<String> labels) {

  /** {@code nodePoolLabel} is spec.agent.nodePoolLabel, the default of the pool label. */
  public static UsageSettings of(@Nullable UsageSpec written, @Nullable String nodePoolLabel) {
    UsageSpec spec = SpecChecks.orEmpty(written, UsageSpec.class);
    int days = requireNonNullElse(spec.retentionDays(), 400);
    if (days < 1 || days > 3660) {
      throw new BadInputException("spec.usage.retentionDays: must be between 1 and 3660");
    }
    Prices prices =
        Prices.of("spec.usage.prices", SpecChecks.list("spec.usage.prices", spec.prices(), 64));
    return new UsageSettings(
        requireNonNullElse(spec.enabled(), true),
        SpecChecks.matching(
            "spec.usage.teamLabel",
            requireNonNullElse(spec.teamLabel(), "team"),
            GpuMonitoringSpec.LABEL_KEY,
            "a valid label key"),
        SpecChecks.matching(
            "spec.usage.currency",
            requireNonNullElse(spec.currency(), "USD"),
            UsageSpec.CURRENCY,
            "a currency like USD"),
        prices,
        days,
        SpecChecks.namespaces("spec.usage.sharedNamespaces", spec.sharedNamespaces(), 256).stream()
            .distinct()
            .sorted()
            .toList(),
        spec.cluster() == null
            ? ""
            : SpecChecks.matching(
                "spec.usage.cluster",
                spec.cluster(),
                UsageSpec.LABEL_VALUE,
                "a name like frankfurt-1"),
        poolLabel(spec, requireNonNullElse(nodePoolLabel, ""), prices),
        SpecChecks.allMatching(
                "spec.usage.labels",
                spec.labels(),
                UsageSpec.MAX_LABELS,
                GpuMonitoringSpec.LABEL_KEY,
                "a valid label key")
            .stream()
            .distinct()
            .toList());
  }

  private static String poolLabel(UsageSpec spec, String nodePoolLabel, Prices prices) {
    if (spec.poolLabel() != null) {
      return SpecChecks.matching(
          "spec.usage.poolLabel",
          spec.poolLabel(),
          GpuMonitoringSpec.LABEL_KEY,
          "a valid label key");
    }
    if (nodePoolLabel.isEmpty()
        && prices.written().stream().anyMatch(each -> each.pool() != null)) {
      throw new BadInputException(
          "spec.usage.prices: a price names a pool, so spec.usage.poolLabel must name the nodes'"
              + " label that has it");
    }
    return nodePoolLabel;
  }

  /** Returns those of a pod's or namespace's labels that the ledger records. */
  public Map<String, String> recorded(Map<String, String> all) {
    Map<String, String> kept = new TreeMap<>();
    for (String key : labels) {
      String value = all.getOrDefault(key, "");
      if (!value.isEmpty()) {
        kept.put(key, value);
      }
    }
    return kept.isEmpty() ? Map.of() : Collections.unmodifiableMap(kept);
  }
}
