package dev.gpumon.ledger;

import dev.gpumon.api.usage.UsageRow;

/** Builds a {@link UsageRow} figure by figure. A figure that is not set is zero. */
public final class RowBuilder {
  private final UsageRow.Key key;
  private long used;
  private long underused;
  private long idle;
  private long unmeasured;
  private long unallocated;
  private long unavailable;
  private long unseen;
  private long illegal;
  private long joules;

  public RowBuilder(UsageRow.Key key) {
    this.key = key;
  }

  public RowBuilder(String team, String namespace, String workload, String model) {
    this(new UsageRow.Key(team, namespace, workload, model));
  }

  public RowBuilder used(long seconds) {
    used = seconds;
    return this;
  }

  public RowBuilder underused(long seconds) {
    underused = seconds;
    return this;
  }

  public RowBuilder idle(long seconds) {
    idle = seconds;
    return this;
  }

  public RowBuilder unmeasured(long seconds) {
    unmeasured = seconds;
    return this;
  }

  public RowBuilder unallocated(long seconds) {
    unallocated = seconds;
    return this;
  }

  public RowBuilder unavailable(long seconds) {
    unavailable = seconds;
    return this;
  }

  public RowBuilder unseen(long seconds) {
    unseen = seconds;
    return this;
  }

  public RowBuilder illegal(long seconds) {
    illegal = seconds;
    return this;
  }

  public RowBuilder joules(long energy) {
    joules = energy;
    return this;
  }

  public UsageRow build() {
    return new UsageRow(
        key, used, underused, idle, unmeasured, unallocated, unavailable, unseen, illegal, joules);
  }
}
