package dev.gpumon.api.usage;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.monitoring.UsageSpec;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The spec of a GpuUsage: one day of the ledger. Its rows add up to the fleet's capacity between
 * {@code from} and {@code until}.
 */
@ValidationRule(
    value = "!oldSelf.closed || self == oldSelf",
    message = "a closed day never changes")
public record UsageDay(
    @JsonPropertyDescription("Of this format.") @Required int version,
    @JsonPropertyDescription("In UTC.") @Required String day,
    @JsonPropertyDescription("Later than midnight on the day that the ledger began.") @Required
        String from,
    @JsonPropertyDescription("How far the day has been counted.") @Required String until,
    @JsonPropertyDescription("A closed day never changes.") @Required boolean closed,
    @JsonPropertyDescription("Of the prices.") @Required String currency,
    @JsonPropertyDescription("Those in force on the day.") @Required List<UsageSpec.Price> prices,
    @JsonPropertyDescription("By team, workload and model.") @Required List<UsageRow> rows,
    @JsonPropertyDescription(
            "Until it closes: the team of each namespace, which may be deleted meanwhile.")
        @Nullable Map<String, String> teams,
    @JsonPropertyDescription("Until it closes: how long each node was there.")
        @Nullable List<Presence> nodes,
    @JsonPropertyDescription(
            "Until it closes: the namespaces in which a pod's label names its team.")
        @Nullable List<String> sharedNamespaces,
    @JsonPropertyDescription(
            "Only on a day whose accounts went missing: its unseen seconds until then. Unseen time"
                + " beyond that may be a team's.")
        @Nullable Long unseenBeforeLoss) {

  public static final int VERSION = 1;

  /** How long each node was in the cluster, for nodes with the same model and number of cards. */
  public record Presence(
      @JsonPropertyDescription("The card's model.") @Required String model,
      @JsonPropertyDescription("How many cards each of them has.") @Required int gpus,
      @JsonPropertyDescription("By a hash of the Node's UID.") @Required
          Map<String, Long> seconds) {}

  public UsageDay withRows(List<UsageRow> others) {
    return new UsageDay(
        version,
        day,
        from,
        until,
        closed,
        currency,
        prices,
        others,
        teams,
        nodes,
        sharedNamespaces,
        unseenBeforeLoss);
  }
}
