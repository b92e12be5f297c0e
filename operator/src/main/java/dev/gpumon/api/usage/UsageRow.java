package dev.gpumon.api.usage;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.Comparator;

/**
 * One row of the ledger: what one workload did with one model of GPU. Times are in seconds of a
 * whole card. A field that is zero or empty is left out of the JSON.
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
public record UsageRow(
    @JsonPropertyDescription(
            "In brackets for what is no team's: (unallocated), (unseen), (slurm), (host) or"
                + " (other).")
        String team,
    @JsonPropertyDescription("The workload's namespace.") String namespace,
    @JsonPropertyDescription("Its kind and name, or (other) for the smallest.") String workload,
    @JsonPropertyDescription("The card's model.") String model,
    @JsonPropertyDescription("GPU seconds, as are all but joules.") long used,
    @JsonPropertyDescription("Allocated time in which the holder did no work.") long idle,
    @JsonPropertyDescription("Allocated time whose use could not be measured.") long unmeasured,
    @JsonPropertyDescription("Time that nobody held.") long unallocated,
    @JsonPropertyDescription("Time of which no agent gave an account.") long unseen,
    @JsonPropertyDescription("Time with an illegal process, once for each GPU.") long illegal,
    @JsonPropertyDescription("The cards' energy.") long joules) {

  public static final int LONGEST_NAME = 100;

  public static final String UNALLOCATED = "(unallocated)";
  public static final String UNSEEN = "(unseen)";
  public static final String SLURM = "(slurm)";
  public static final String HOST = "(host)";
  public static final String OTHER = "(other)";

  public UsageRow {
    team = requireNonNullElse(team, "");
    namespace = requireNonNullElse(namespace, "");
    workload = requireNonNullElse(workload, "");
    model = requireNonNullElse(model, "");
  }

  /** The columns that identify a row. */
  public record Key(String team, String namespace, String workload, String model)
      implements Comparable<Key> {

    private static final Comparator<Key> ORDER =
        Comparator.comparing(Key::team)
            .thenComparing(Key::namespace)
            .thenComparing(Key::workload)
            .thenComparing(Key::model);

    public UsageRow row(
        long used,
        long idle,
        long unmeasured,
        long unallocated,
        long unseen,
        long illegal,
        long joules) {
      return new UsageRow(
          team,
          namespace,
          workload,
          model,
          used,
          idle,
          unmeasured,
          unallocated,
          unseen,
          illegal,
          joules);
    }

    @Override
    public int compareTo(Key other) {
      return ORDER.compare(this, other);
    }
  }

  public Key key() {
    return new Key(team, namespace, workload, model);
  }

  /** Returns the same figures with another key. */
  public UsageRow under(Key key) {
    return key.row(used, idle, unmeasured, unallocated, unseen, illegal, joules);
  }

  public long allocated() {
    return used + idle + unmeasured;
  }

  /** This row's part of the fleet's capacity. */
  public long capacity() {
    return allocated() + unallocated + unseen;
  }

  /** Multiplies each figure by {@code factor}, and rounds it down. */
  public UsageRow scaled(double factor) {
    return key()
        .row(
            scale(used, factor),
            scale(idle, factor),
            scale(unmeasured, factor),
            scale(unallocated, factor),
            scale(unseen, factor),
            scale(illegal, factor),
            scale(joules, factor));
  }

  private static long scale(long figure, double factor) {
    return (long) ((double) figure * factor);
  }

  /** Adds up the figures of two rows. The sum has this row's key. */
  public UsageRow plus(UsageRow other) {
    return key()
        .row(
            used + other.used,
            idle + other.idle,
            unmeasured + other.unmeasured,
            unallocated + other.unallocated,
            unseen + other.unseen,
            illegal + other.illegal,
            joules + other.joules);
  }
}
