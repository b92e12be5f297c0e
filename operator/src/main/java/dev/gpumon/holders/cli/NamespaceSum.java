package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.GpuHolder;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sum of one namespace's rows, for {@code gpumon top --by namespace}. A live figure is null
 * unless all the rows have it.
 */
record NamespaceSum(
    String namespace,
    double heldGpus,
    double idleGpus,
    long memoryBytes,
    @Nullable Long usedMemoryBytes,
    @Nullable Double utilization,
    int intruders) {

  static NamespaceSum of(String namespace, List<TopRow> rows) {
    List<GpuHolder> holders =
        rows.stream().flatMap(row -> Stream.ofNullable(row.holder())).toList();
    double heldGpus = holders.stream().mapToDouble(GpuHolder::share).sum();
    double idleGpus =
        holders.stream()
            .filter(holder -> holder.idleSince() != null)
            .mapToDouble(GpuHolder::share)
            .sum();
    return new NamespaceSum(
        namespace,
        round(heldGpus),
        round(idleGpus),
        holders.stream().mapToLong(GpuHolder::memoryBytes).sum(),
        usedMemoryBytes(rows),
        utilization(rows, heldGpus),
        GpuHolder.intruders(holders));
  }

  private static @Nullable Long usedMemoryBytes(List<TopRow> rows) {
    if (rows.stream().anyMatch(row -> row.usedMemoryBytes() == null)) {
      return null;
    }
    return rows.stream().mapToLong(row -> requireNonNull(row.usedMemoryBytes())).sum();
  }

  private static @Nullable Double utilization(List<TopRow> rows, double heldGpus) {
    if (heldGpus == 0 || rows.stream().anyMatch(row -> row.utilization() == null)) {
      return null;
    }
    return round(rows.stream().mapToDouble(NamespaceSum::busyGpus).sum() / heldGpus);
  }

  /**
   * The utilization of a MIG instance is a part of that instance. Any other is a part of the card.
   */
  private static double busyGpus(TopRow row) {
    double share = requireNonNull(row.holder()).share();
    double utilization = requireNonNull(row.utilization());
    return row.gpuInstance() == null ? Math.min(share, utilization) : share * utilization;
  }

  private static double round(double value) {
    return Math.round(value * 100) / 100.0;
  }
}
