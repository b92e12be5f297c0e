package dev.gpumon.api.usage;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.Map;

/**
 * A {@link UsageRow} as it is stored. A field that is zero or empty is left out of the JSON.
 *
 * <p>Format 2 only adds fields to format 1, and each added figure is a part of an older one. So no
 * hour is lost where an older CRD drops the new fields, or an older gpumon passes over them.
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
public record StoredRow(
    @JsonPropertyDescription(
            "In brackets for what is no team's: (unallocated), (unavailable), (unseen), (slurm),"
                + " (host) or (other).")
        String team,
    @JsonPropertyDescription("The workload's namespace.") String namespace,
    @JsonPropertyDescription("Its kind and name, or (other) for the smallest.") String workload,
    @JsonPropertyDescription("The card's model.") String model,
    @JsonPropertyDescription("The pool's place in format2's pools, counted from 1.") int pool,
    @JsonPropertyDescription("The labels' place in format2's labelSets, counted from 1.")
        int labels,
    @JsonPropertyDescription("GPU seconds, as are all that follow but joules.") long used,
    @JsonPropertyDescription("Allocated time that was not used: underused and idle together.")
        long idle,
    @JsonPropertyDescription("The part of that with no work for five minutes or more.")
        long longIdle,
    @JsonPropertyDescription("Allocated time whose use could not be measured.") long unmeasured,
    @JsonPropertyDescription(
            "Time that no team pays for: unallocated or unavailable, as team says.")
        long unallocated,
    @JsonPropertyDescription("Time of which no agent gave an account.") long unseen,
    @JsonPropertyDescription("Time with an illegal process, once for each GPU.") long illegal,
    @JsonPropertyDescription("The cards' energy.") long joules) {

  /** A year of days repeats these names a million times, so they are interned. */
  public StoredRow {
    team = requireNonNullElse(team, "").intern();
    namespace = requireNonNullElse(namespace, "").intern();
    workload = requireNonNullElse(workload, "");
    model = requireNonNullElse(model, "").intern();
  }

  /** {@code pool} and {@code labels} are places in a {@link RowLookup}, or zero for none. */
  public static StoredRow of(UsageRow row, int pool, int labels) {
    return new StoredRow(
        row.team(),
        row.namespace(),
        row.workload(),
        row.model(),
        pool,
        labels,
        row.used(),
        row.underused() + row.idle(),
        row.idle(),
        row.unmeasured(),
        row.unallocated() + row.unavailable(),
        row.unseen(),
        row.illegal(),
        row.joules());
  }

  UsageRow toRow(String poolName, Map<String, String> labelValues) {
    long unavailable = team.equals(UsageRow.UNAVAILABLE) ? unallocated : 0;
    return new UsageRow(
        new UsageRow.Key(team, namespace, workload, model, poolName, labelValues),
        used,
        idle - longIdle,
        longIdle,
        unmeasured,
        unallocated - unavailable,
        unavailable,
        unseen,
        illegal,
        joules);
  }
}
