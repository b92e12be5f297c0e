package dev.gpumon.ledger.agent;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.RowSums;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;

/**
 * All that the {@link Meter} has counted for one account, by day and not yet rounded. Not
 * thread-safe.
 */
final class UsageBuffer {

  private static final int MAX_WORKLOADS = 1000;
  private static final int MAX_BYTES = 300_000;

  /** What was counted on one day. */
  static final class Day {
    private final Map<UsageRow.Key, UsageSums> rows = new HashMap<>();
    private Instant from = Instant.MAX;
    private Instant until = Instant.MIN;

    /** Returns the sums for the caller to add to. */
    UsageSums sumsOf(UsageRow.Key key) {
      return rows.computeIfAbsent(key, unused -> new UsageSums());
    }

    private NodeAccount.Part toPart(LocalDate date) {
      return NodeAccount.Part.of(
          date.toString(), Timestamps.format(from), Timestamps.format(until), roundedRows());
    }

    private List<UsageRow> roundedRows() {
      var rounded = new RowSums();
      var capacity = new CarryingRounder();
      for (Map.Entry<UsageRow.Key, UsageSums> each : new TreeMap<>(rows).entrySet()) {
        UsageSums sums = each.getValue();
        UsageRow row =
            new RowBuilder(each.getKey())
                .used(capacity.round(sums.used))
                .underused(capacity.round(sums.underused))
                .idle(capacity.round(sums.idle))
                .unmeasured(capacity.round(sums.unmeasured))
                .unallocated(capacity.round(sums.unallocated))
                .unavailable(capacity.round(sums.unavailable))
                .illegal(Math.round(sums.illegal))
                .joules(Math.round(sums.joules))
                .build();
        if (row.capacity() + row.illegal() + row.joules() > 0) {
          rounded.add(row);
        }
      }
      rounded.fold(MAX_WORKLOADS, MAX_BYTES);
      return rounded.sorted();
    }
  }

  /**
   * Rounds a series of figures, and carries each one's rounding error over to the next. So the
   * rounded rows still add up to the node's capacity.
   */
  private static final class CarryingRounder {
    private double exactTotal;

    long round(double figure) {
      long totalBefore = Math.round(exactTotal);
      exactTotal += figure;
      return Math.round(exactTotal) - totalBefore;
    }
  }

  private final String id = UUID.randomUUID().toString().substring(0, 13);
  private final SortedMap<LocalDate, Day> days = new TreeMap<>();
  private int gpus;

  /** Tells this account from the node's others. */
  String id() {
    return id;
  }

  /** Extends the account over a time that lies within one day, and returns that day. */
  Day cover(Instant from, Instant until, int cards) {
    gpus = Math.min(NodeStatus.MAX_GPUS, Math.max(gpus, cards));
    Day day = days.computeIfAbsent(LedgerTime.dayOf(from), unused -> new Day());
    day.from = from.isBefore(day.from) ? from : day.from;
    day.until = until.isAfter(day.until) ? until : day.until;
    return day;
  }

  boolean isEmpty() {
    return days.isEmpty();
  }

  int rowCount() {
    return days.values().stream().mapToInt(day -> day.rows.size()).sum();
  }

  NodeAccount toAccount(String node, List<PodRecord> pods) {
    List<NodeAccount.Part> parts =
        days.entrySet().stream().map(day -> day.getValue().toPart(day.getKey())).toList();
    return new NodeAccount(NodeAccount.VERSION, node, gpus, parts, pods);
  }
}
