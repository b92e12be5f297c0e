package dev.gpumon.api.nodeusage;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.usage.RowLookup;
import dev.gpumon.api.usage.StoredRow;
import dev.gpumon.api.usage.UsageRow;
import io.fabric8.generator.annotation.Required;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The spec of a GpuNodeUsage. Each write holds all that the agent has counted so far, so a write
 * that is repeated adds nothing.
 */
public record NodeAccount(
    @JsonPropertyDescription("The oldest format whose readers count this account rightly.")
        @Required
        int version,
    @JsonPropertyDescription("The node's name.") @Required String node,
    @JsonPropertyDescription("How many cards the node has.") @Required int gpus,
    @JsonPropertyDescription("One part for each day.") @Required List<Part> days,
    @JsonPropertyDescription("The same time by pod, for the jobs' reports.")
        @Nullable List<PodRecord> pods) {

  /** An account without records of pods. The ledger needs none. */
  public NodeAccount(int version, String node, int gpus, List<Part> days) {
    this(version, node, gpus, days, /* pods= */ null);
  }

  public static final int VERSION = 1;

  public record Part(
      @JsonPropertyDescription("In UTC.") @Required String day,
      @JsonPropertyDescription("When the count of this day began.") @Required String from,
      @JsonPropertyDescription("How far it has got.") @Required String until,
      @JsonPropertyDescription(
              "The team is the pod's label, which counts only in spec.usage.sharedNamespaces.")
          @Required
          List<StoredRow> rows,
      @JsonPropertyDescription(
              "The pools and labels that the rows refer to. A part without it is of format 1.")
          @Nullable RowLookup format2) {

    public static Part of(String day, String from, String until, List<UsageRow> usage) {
      RowLookup lookup = RowLookup.of(usage);
      return new Part(day, from, until, lookup.encode(usage), lookup);
    }

    public RowLookup lookup() {
      return requireNonNullElse(format2, RowLookup.EMPTY);
    }

    /** The rows, with their pools and labels. */
    public List<UsageRow> usage() {
      return lookup().decode(rows);
    }
  }
}
