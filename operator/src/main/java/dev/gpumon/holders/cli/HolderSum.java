package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.GpuHolder;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sum of some holders, for {@code gpumon top --by}. A live figure is null unless all the
 * holders have it.
 *
 * @param names what the holders have in common, such as a namespace and a workload
 */
record HolderSum(
    List<String> names,
    double heldGpus,
    double idleGpus,
    long memoryBytes,
    @Nullable Long usedMemoryBytes,
    @Nullable Double utilization,
    int intruders) {

  static HolderSum of(List<String> names, List<TopRow> rows) {
    List<GpuHolder> holders =
        rows.stream().flatMap(row -> Stream.ofNullable(row.holder())).toList();
    List<TopRow> held = rows.stream().filter(row -> row.holder() != null).toList();
    double heldGpus = holders.stream().mapToDouble(GpuHolder::share).sum();
    double idleGpus =
        holders.stream()
            .filter(holder -> holder.idleSince() != null)
            .mapToDouble(GpuHolder::share)
            .sum();
    return new HolderSum(
        names,
        round(heldGpus),
        round(idleGpus),
        holders.stream().mapToLong(GpuHolder::memoryBytes).sum(),
        usedMemoryBytes(held),
        utilization(held, heldGpus),
        GpuHolder.intruders(holders)
            + rows.stream().filter(row -> row.holder() == null).mapToInt(TopRow::intruders).sum());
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
    return round(rows.stream().mapToDouble(HolderSum::busyGpus).sum() / heldGpus);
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
