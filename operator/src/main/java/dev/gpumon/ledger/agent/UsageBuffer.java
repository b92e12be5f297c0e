package dev.gpumon.ledger.agent;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.Rows;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.LongStream;

/** All that has been counted since it was opened, by day. */
final class UsageBuffer {

  private static final int MOST_WORKLOADS = 1000;
  private static final int MOST_BYTES = 300_000;

  /** One day. */
  static final class Page {
    private final Map<UsageRow.Key, double[]> sums = new HashMap<>();
    private Instant from = Instant.MAX;
    private Instant until = Instant.MIN;

    double[] sumsOf(UsageRow.Key key) {
      return sums.computeIfAbsent(key, unused -> new double[UsageFigure.COUNT]);
    }

    /**
     * Each figure takes over what rounding left of the one before, so that their sum is the rounded
     * sum.
     */
    private List<UsageRow> rounded() {
      var rows = new Rows();
      double exact = 0;
      long given = 0;
      for (Map.Entry<UsageRow.Key, double[]> each : new TreeMap<>(sums).entrySet()) {
        long[] whole = new long[UsageFigure.COUNT];
        for (int i = 0; i < whole.length; i++) {
          boolean ofCapacity = i <= UsageFigure.UNALLOCATED.index();
          exact += ofCapacity ? each.getValue()[i] : 0;
          whole[i] = ofCapacity ? Math.round(exact) - given : Math.round(each.getValue()[i]);
          given += ofCapacity ? whole[i] : 0;
        }
        if (LongStream.of(whole).sum() > 0) {
          rows.add(
              each.getKey().row(whole[0], whole[1], whole[2], whole[3], 0, whole[4], whole[5]));
        }
      }
      return rows.fold(MOST_WORKLOADS, MOST_BYTES).sorted();
    }
  }

  final String id = UUID.randomUUID().toString().substring(0, 13);
  private final SortedMap<LocalDate, Page> pages = new TreeMap<>();
  private int gpus;

  /** For a time that lies within one day. */
  Page page(Instant from, Instant until, int cards) {
    gpus = Math.min(NodeStatus.MAX_GPUS, Math.max(gpus, cards));
    Page page = pages.computeIfAbsent(DaySum.dayOf(from), unused -> new Page());
    page.from = from.isBefore(page.from) ? from : page.from;
    page.until = until.isAfter(page.until) ? until : page.until;
    return page;
  }

  boolean isEmpty() {
    return pages.isEmpty();
  }

  int size() {
    return pages.values().stream().mapToInt(page -> page.sums.size()).sum();
  }

  NodeAccount account(String node) {
    return new NodeAccount(
        NodeAccount.VERSION,
        node,
        gpus,
        pages.entrySet().stream()
            .map(
                page ->
                    new NodeAccount.Part(
                        page.getKey().toString(),
                        Kube.timestamp(page.getValue().from),
                        Kube.timestamp(page.getValue().until),
                        page.getValue().rounded()))
            .toList());
  }
}
