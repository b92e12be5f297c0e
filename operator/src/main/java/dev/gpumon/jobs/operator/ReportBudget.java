package dev.gpumon.jobs.operator;

import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;

/**
 * Keeps all reports together within a number of bytes. Room is always taken from the namespace that
 * has the most, so no namespace can push out another's fair part. Pure.
 */
final class ReportBudget {
  /** This leaves room under 64 MiB for the reports that grow between two passes. */
  static final long MAX_BYTES = 56L << 20;

  /**
   * A namespace first loses the job that ended longest ago, and a running one only after all those.
   */
  private static final Comparator<ReportEntry> FIRST_TO_GO =
      Comparator.comparing((ReportEntry report) -> !report.over())
          .thenComparing(report -> !report.over() && report.version() != null)
          .thenComparing(ReportEntry::until)
          .thenComparing(ReportEntry::key);

  private record Share(String namespace, long bytes, Deque<ReportEntry> reports) {}

  private ReportBudget() {}

  /** Returns the reports for which there is no room. */
  static List<ReportEntry> excess(Collection<ReportEntry> reports, long maxBytes) {
    long total = bytes(reports);
    List<ReportEntry> excess = new ArrayList<>();
    if (total <= maxBytes) {
      return excess;
    }
    var largestFirst =
        new PriorityQueue<Share>(
            Comparator.comparingLong(Share::bytes).reversed().thenComparing(Share::namespace));
    reports.stream()
        .sorted(FIRST_TO_GO)
        .collect(groupingBy(ReportEntry::namespace))
        .forEach(
            (namespace, own) ->
                largestFirst.add(new Share(namespace, bytes(own), new ArrayDeque<>(own))));
    while (total > maxBytes) {
      Share share = largestFirst.remove();
      ReportEntry report = share.reports().remove();
      excess.add(report);
      total -= report.bytes();
      largestFirst.add(
          new Share(share.namespace(), share.bytes() - report.bytes(), share.reports()));
    }
    return excess;
  }

  private static long bytes(Collection<ReportEntry> reports) {
    return reports.stream().mapToLong(ReportEntry::bytes).sum();
  }
}
