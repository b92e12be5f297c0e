package dev.gpumon.api;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.support.BadInputException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** spec.usage, checked and with its defaults. */
public record UsageSettings(
    boolean enabled,
    String teamLabel,
    String currency,
    Prices prices,
    int retentionDays,
    List<String> sharedNamespaces) {

  public static UsageSettings of(@Nullable UsageSpec written) {
    UsageSpec spec = Checks.orEmpty(written, UsageSpec.class);
    int days = requireNonNullElse(spec.retentionDays(), 400);
    if (days < 1 || days > 3660) {
      throw new BadInputException("spec.usage.retentionDays: must be between 1 and 3660");
    }
    String shared = "spec.usage.sharedNamespaces";
    return new UsageSettings(
        requireNonNullElse(spec.enabled(), true),
        Checks.matching(
            "spec.usage.teamLabel",
            requireNonNullElse(spec.teamLabel(), "team"),
            GpuMonitoringSpec.LABEL_KEY,
            "a valid label key"),
        Checks.matching(
            "spec.usage.currency",
            requireNonNullElse(spec.currency(), "USD"),
            UsageSpec.CURRENCY,
            "a currency like USD"),
        Prices.of("spec.usage.prices", Checks.list("spec.usage.prices", spec.prices(), 64)),
        days,
        Checks.list(shared, spec.sharedNamespaces(), 256).stream()
            .map(
                name -> Checks.matching(shared, name, GpuMonitoringSpec.NAME, "a namespace's name"))
            .distinct()
            .sorted()
            .toList());
  }
}
