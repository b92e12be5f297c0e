package dev.gpumon.reconcile.install;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a Prometheus resource that decide whether it reads our monitors and rules. An
 * absent selector matches nothing. An absent namespace selector means its own namespace only.
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record PrometheusSpec(
    @Nullable LabelSelector podMonitorSelector,
    @Nullable LabelSelector podMonitorNamespaceSelector,
    @Nullable LabelSelector serviceMonitorSelector,
    @Nullable LabelSelector serviceMonitorNamespaceSelector,
    @Nullable LabelSelector ruleSelector,
    @Nullable LabelSelector ruleNamespaceSelector,
    boolean ignoreNamespaceSelectors,
    String enforcedNamespaceLabel,
    List<Exclusion> excludedFromEnforcement,
    List<RuleExclusion> prometheusRulesExcludedFromEnforce) {
  public PrometheusSpec {
    enforcedNamespaceLabel = requireNonNullElse(enforcedNamespaceLabel, "");
    excludedFromEnforcement = requireNonNullElse(excludedFromEnforcement, List.of());
    prometheusRulesExcludedFromEnforce =
        requireNonNullElse(prometheusRulesExcludedFromEnforce, List.of());
  }

  /** Objects that enforcedNamespaceLabel does not apply to. Without a name, it means all. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Exclusion(
      @Nullable String resource, @Nullable String namespace, @Nullable String name) {}

  /** The older form of {@link Exclusion}, for one PrometheusRule. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record RuleExclusion(@Nullable String ruleNamespace, @Nullable String ruleName) {}
}
