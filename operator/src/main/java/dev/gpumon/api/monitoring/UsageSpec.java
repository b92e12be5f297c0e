package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.usage of a GpuMonitoring, as the user wrote it. UsageSettings checks it and
 * fills in its defaults.
 */
public record UsageSpec(
    @JsonPropertyDescription("Whether to keep the ledger. Default true.") @Nullable Boolean enabled,
    @JsonPropertyDescription(
            "The namespace's label that names its team. Without it, the team is the namespace."
                + " Default team.")
        @Pattern(GpuMonitoringSpec.LABEL_KEY)
        @Nullable String teamLabel,
    @JsonPropertyDescription("Three capital letters. Default USD.") @Pattern(CURRENCY)
        @Nullable String currency,
    @JsonPropertyDescription("What an hour of one GPU costs. A model with no price has no cost.")
        @Size(max = 64)
        @Nullable List<Price> prices,
    @JsonPropertyDescription(
            "How many days the ledger keeps. After a cut, gpumon ledger prune deletes the rest."
                + " Default 400.")
        @Min(1)
        @Max(3660)
        @Nullable Integer retentionDays,
    @JsonPropertyDescription(
            "Namespaces that several teams use. Only there does a pod's own label name its team.")
        @Size(max = 256)
        @Nullable List<String> sharedNamespaces,
    @JsonPropertyDescription(
            "This cluster's name on bills. Default: the UID of the namespace kube-system.")
        @Pattern(LABEL_VALUE)
        @Nullable String cluster,
    @JsonPropertyDescription(
            "The node's label that names its pool. Default: spec.agent.nodePoolLabel.")
        @Pattern(GpuMonitoringSpec.LABEL_KEY)
        @Nullable String poolLabel,
    @JsonPropertyDescription(
            "Labels of namespaces or pods whose values the ledger records, such as project.")
        @Size(max = MAX_LABELS)
        @Nullable List<String> labels) {

  public static final int MAX_LABELS = 4;
  public static final String LABEL_VALUE = "^" + GpuMonitoringSpec.WORD + "$";

  public static final String CURRENCY = "^[A-Z]{3}$";
  public static final String AMOUNT = "^[0-9]{1,9}(\\.[0-9]{1,6})?$";
  public static final String MODEL = "^[!-~]([ -~]{0,62}[!-~])?$";

  public record Price(
      @JsonPropertyDescription(
              "A part of the model's name, such as H100. The longest that fits counts.")
          @Required
          @Pattern(MODEL)
          @Nullable String model,
      @JsonPropertyDescription("A decimal number in quotes, such as \"2.90\".")
          @Required
          @Pattern(AMOUNT)
          @Nullable String perHour,
      @JsonPropertyDescription(
              "Only for the nodes of this pool, where it comes before any price without a pool.")
          @Pattern(LABEL_VALUE)
          @Nullable String pool) {

    /** A price for every pool. */
    public Price(String model, String perHour) {
      this(model, perHour, null);
    }
  }
}
