package dev.gpumon.api.usage;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.monitoring.UsageSpec;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.ValidationRule;
import java.time.LocalDate;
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
    @JsonPropertyDescription(
            "The oldest format whose readers bill this day rightly: 2 if a pool has a price of its"
                + " own, and else 1.")
        @Required
        int version,
    @JsonPropertyDescription("In UTC.") @Required String day,
    @JsonPropertyDescription("Later than midnight on the day that the ledger began.") @Required
        String from,
    @JsonPropertyDescription("How far the day has been counted.") @Required String until,
    @JsonPropertyDescription("A closed day never changes.") @Required boolean closed,
    @JsonPropertyDescription("Of the prices.") @Required String currency,
    @JsonPropertyDescription("Those in force on the day.") @Required List<UsageSpec.Price> prices,
    @JsonPropertyDescription("By team, workload, model, pool and labels.") @Required
        List<StoredRow> rows,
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
        @Nullable Long unseenBeforeLoss,
    @JsonPropertyDescription("What format 2 adds. A day without it is of format 1.")
        @Nullable Format2 format2) {

  /** The newest format that this release reads. */
  public static final int FORMAT = 2;

  public record Format2(
      @JsonPropertyDescription("spec.usage.cluster, or else the same as clusterId.") @Required
          String cluster,
      @JsonPropertyDescription("The UID of the namespace kube-system.") @Required String clusterId,
      @JsonPropertyDescription("Whether some of the day's hours were counted in format 1.")
          @Required
          boolean mixed,
      @JsonPropertyDescription(
              "Whether it was restored from another cluster's backup while it was open. That"
                  + " cluster's hours after the backup are then missing.")
          @Required
          boolean restored,
      @JsonPropertyDescription("The pools and labels that the rows refer to.") @Required
          RowLookup lookup,
      @JsonPropertyDescription(
              "Until it closes: the labels of each namespace, which may be deleted meanwhile.")
          @Nullable List<NamespaceLabels> namespaces) {

    private static final Format2 EMPTY = new Format2("", "", false, false, RowLookup.EMPTY, null);
  }

  public record NamespaceLabels(
      @JsonPropertyDescription("The namespace.") @Required String name,
      @JsonPropertyDescription("Those of spec.usage.labels that it has.") @Required
          Map<String, String> labels) {}

  /**
   * How long each node was in the cluster, for nodes with the same model, pool and number of cards.
   */
  public record Presence(
      @JsonPropertyDescription("The card's model.") @Required String model,
      @JsonPropertyDescription("The nodes' pool.") @Nullable String pool,
      @JsonPropertyDescription("How many cards each of them has.") @Required int gpus,
      @JsonPropertyDescription("By a hash of the Node's UID.") @Required
          Map<String, Long> seconds) {}

  /** A closed day that the ledger covers from midnight to midnight. It has no rows yet. */
  public static UsageDay whole(LocalDate day, String currency, List<UsageSpec.Price> prices) {
    return new UsageDay(
        versionFor(prices),
        day.toString(),
        day + "T00:00:00Z",
        day.plusDays(1) + "T00:00:00Z",
        /* closed= */ true,
        currency,
        prices,
        /* rows= */ List.of(),
        /* teams= */ null,
        /* nodes= */ null,
        /* sharedNamespaces= */ null,
        /* unseenBeforeLoss= */ null,
        /* format2= */ null);
  }

  /** A reader of format 1 knows no pools, so it must not open a day on which they have prices. */
  public static int versionFor(List<UsageSpec.Price> prices) {
    return prices.stream().anyMatch(price -> price.pool() != null) ? FORMAT : 1;
  }

  public RowLookup lookup() {
    return format2 == null ? RowLookup.EMPTY : format2.lookup();
  }

  /** The rows, with their pools and labels. */
  public List<UsageRow> usage() {
    return lookup().decode(rows);
  }

  /** Whether all of the day's idle and unavailable time is known as such. */
  public boolean allInFormat2() {
    return format2 != null && !format2.mixed();
  }

  /** Returns this day in format 2, with other rows. */
  public UsageDay withUsage(List<UsageRow> usage) {
    Format2 known = requireNonNullElse(format2, Format2.EMPTY);
    RowLookup lookup = RowLookup.of(usage);
    return with(
        lookup.encode(usage),
        new Format2(
            known.cluster(),
            known.clusterId(),
            known.mixed(),
            known.restored(),
            lookup,
            known.namespaces()));
  }

  public boolean restored() {
    return format2 != null && format2.restored();
  }

  /** Returns this day of format 2, marked as {@link Format2#restored}. */
  public UsageDay asRestored() {
    Format2 known = requireNonNull(format2);
    return with(
        rows,
        new Format2(
            known.cluster(),
            known.clusterId(),
            known.mixed(),
            /* restored= */ true,
            known.lookup(),
            known.namespaces()));
  }

  private UsageDay with(List<StoredRow> otherRows, Format2 otherFormat2) {
    return new UsageDay(
        version,
        day,
        from,
        until,
        closed,
        currency,
        prices,
        otherRows,
        teams,
        nodes,
        sharedNamespaces,
        unseenBeforeLoss,
        otherFormat2);
  }
}
