package dev.gpumon.api.usage;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.Comparator;
import java.util.stream.LongStream;

/**
 * What one workload did with one model of GPU. Times are in seconds of a whole card. What is zero
 * or empty is left out.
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

  /** Whose a row is. */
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

  public UsageRow under(Key key) {
    return key.row(used, idle, unmeasured, unallocated, unseen, illegal, joules);
  }

  public long allocated() {
    return used + idle + unmeasured;
  }

  /** Its part of the fleet's capacity. */
  public long capacity() {
    return allocated() + unallocated + unseen;
  }

  /** With each figure times {@code factor}, rounded down. */
  public UsageRow scaled(double factor) {
    long[] parts =
        LongStream.of(used, idle, unmeasured, unallocated, unseen, illegal, joules)
            .map(part -> (long) ((double) part * factor))
            .toArray();
    return key().row(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]);
  }

  /** Under this row's key. */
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
