package dev.gpumon.api.usage;

import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongBinaryOperator;

/**
 * One row of the ledger: what one workload did with one model of GPU in one pool. Times are in
 * seconds of a whole card. {@link StoredRow} is the form in which it is stored.
 *
 * @param underused the part of a working holder's share that it did not use
 * @param idle held time in which the holder did no work for five minutes or more
 * @param unavailable a card with a fault on which nobody works, or a free card behind a cordon
 * @param illegal time with an illegal process, which is no part of capacity
 */
public record UsageRow(
    Key key,
    long used,
    long underused,
    long idle,
    long unmeasured,
    long unallocated,
    long unavailable,
    long unseen,
    long illegal,
    long joules) {

  public static final int LONGEST_NAME = 100;

  public static final String UNALLOCATED = "(unallocated)";
  public static final String UNAVAILABLE = "(unavailable)";
  public static final String UNSEEN = "(unseen)";
  public static final String SLURM = "(slurm)";
  public static final String HOST = "(host)";
  public static final String OTHER = "(other)";

  /**
   * The columns that identify a row.
   *
   * @param pool empty for a node that is in none
   * @param labels those of spec.usage.labels that the workload has
   */
  public record Key(
      String team,
      String namespace,
      String workload,
      String model,
      String pool,
      Map<String, String> labels)
      implements Comparable<Key> {

    private static final Comparator<Key> ORDER =
        Comparator.comparing(Key::team)
            .thenComparing(Key::namespace)
            .thenComparing(Key::workload)
            .thenComparing(Key::model)
            .thenComparing(Key::pool)
            .thenComparing(key -> new TreeMap<>(key.labels).toString());

    /** A key with no pool and no labels. */
    public Key(String team, String namespace, String workload, String model) {
      this(team, namespace, workload, model, "", Map.of());
    }

    public Key withTeam(String other) {
      return new Key(other, namespace, workload, model, pool, labels);
    }

    public Key withNamespace(String other) {
      return new Key(team, other, workload, model, pool, labels);
    }

    public Key withWorkload(String other) {
      return new Key(team, namespace, other, model, pool, labels);
    }

    public Key withPool(String other) {
      return new Key(team, namespace, workload, model, other, labels);
    }

    public Key withLabels(Map<String, String> others) {
      return new Key(team, namespace, workload, model, pool, others);
    }

    @Override
    public int compareTo(Key other) {
      return ORDER.compare(this, other);
    }
  }

  public String team() {
    return key.team();
  }

  public String namespace() {
    return key.namespace();
  }

  public String workload() {
    return key.workload();
  }

  public String model() {
    return key.model();
  }

  public String pool() {
    return key.pool();
  }

  /** Returns the same figures with another key. */
  public UsageRow under(Key other) {
    return combine(other, this, (figure, same) -> figure);
  }

  public long allocated() {
    return used + underused + idle + unmeasured;
  }

  /** This row's part of the fleet's capacity. */
  public long capacity() {
    return allocated() + unallocated + unavailable + unseen;
  }

  /** Multiplies each figure by {@code factor}, and rounds it down. */
  public UsageRow scaled(double factor) {
    return combine(key, this, (figure, same) -> (long) ((double) figure * factor));
  }

  /** Adds up the figures of two rows. The sum has this row's key. */
  public UsageRow plus(UsageRow other) {
    return combine(key, other, Long::sum);
  }

  private UsageRow combine(Key newKey, UsageRow other, LongBinaryOperator each) {
    return new UsageRow(
        newKey,
        each.applyAsLong(used, other.used),
        each.applyAsLong(underused, other.underused),
        each.applyAsLong(idle, other.idle),
        each.applyAsLong(unmeasured, other.unmeasured),
        each.applyAsLong(unallocated, other.unallocated),
        each.applyAsLong(unavailable, other.unavailable),
        each.applyAsLong(unseen, other.unseen),
        each.applyAsLong(illegal, other.illegal),
        each.applyAsLong(joules, other.joules));
  }
}
