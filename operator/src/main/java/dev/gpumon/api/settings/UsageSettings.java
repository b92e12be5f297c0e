package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.base.input.BadInputException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The section spec.usage, checked and with its defaults: the settings of the ledger. */
public record UsageSettings(
    boolean enabled,
    String teamLabel,
    String currency,
    Prices prices,
    int retentionDays,
    List<String> sharedNamespaces) {

  public static UsageSettings of(@Nullable UsageSpec written) {
    UsageSpec spec = SpecChecks.orEmpty(written, UsageSpec.class);
    int days = requireNonNullElse(spec.retentionDays(), 400);
    if (days < 1 || days > 3660) {
      throw new BadInputException("spec.usage.retentionDays: must be between 1 and 3660");
    }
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
        Prices.of("spec.usage.prices", SpecChecks.list("spec.usage.prices", spec.prices(), 64)),
        days,
        SpecChecks.namespaces("spec.usage.sharedNamespaces", spec.sharedNamespaces(), 256).stream()
            .distinct()
            .sorted()
            .toList());
  }
}
