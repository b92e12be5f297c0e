package dev.gpumon.holders.cli;

import dev.gpumon.api.nodereport.GpuHolder;
import java.util.Comparator;
import java.util.function.Function;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/** How {@code gpumon top} sorts its rows. A row that lacks the figure comes last. */
enum TopOrder {
  NAME,
  GPUS,
  IDLE,
  UTIL,
  MEMORY;

  /** Rows that are equal by it stay in the order of their nodes and GPUs. */
  Comparator<TopRow> ofHolders() {
    return switch (this) {
      case NAME ->
          lowestFirst(row -> row.held(holder -> holder.namespace() + "/" + holder.workload()));
      case GPUS -> highestFirst(row -> row.held(GpuHolder::share));
      case IDLE -> lowestFirst(row -> row.held(GpuHolder::idleSince));
      case UTIL -> lowestFirst(TopRow::utilization);
      case MEMORY -> highestFirst(TopRow::usedMemoryBytes);
    };
  }

  Comparator<HolderSum> ofSums() {
    Comparator<HolderSum> byName = lowestFirst(sum -> String.join("/", sum.names()));
    Comparator<HolderSum> byFigure =
        switch (this) {
          case NAME -> byName;
          case GPUS -> highestFirst(HolderSum::heldGpus);
          case IDLE -> highestFirst(HolderSum::idleGpus);
          case UTIL -> lowestFirst(HolderSum::utilization);
          case MEMORY -> highestFirst(HolderSum::usedMemoryBytes);
        };
    return byFigure.thenComparing(byName);
  }

  private static <R, V extends Comparable<V>> Comparator<R> lowestFirst(
      Function<R, @Nullable V> figure) {
    return (one, other) ->
        ObjectUtils.compare(figure.apply(one), figure.apply(other), /* nullGreater= */ true);
  }

  private static <R, V extends Comparable<V>> Comparator<R> highestFirst(
      Function<R, @Nullable V> figure) {
    return (one, other) ->
        ObjectUtils.compare(figure.apply(other), figure.apply(one), /* nullGreater= */ false);
  }
}
