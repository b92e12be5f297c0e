package dev.gpumon.capacity.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.capacity.Capacity;
import dev.gpumon.capacity.GpuModels;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Prints the GPUs by model and pool.
 *
 * @param shapes the heading and the field of each count of pods that fit
 * @param waits those that still need GPUs
 */
record CapacityListing(List<Capacity> rows, List<String> shapes, List<GpuWait> waits) {
  Columns<Capacity> columns() {
    var columns = new Columns<Capacity>();
    columns.add("MODEL", "model", row -> row.key().model()).shortenToFit();
    columns
        .add("POOL", "pool", row -> row.key().pool())
        .shortenToFit()
        .onlyIf(rows.stream().anyMatch(row -> !row.key().pool().isEmpty()));
    columns.add("RESOURCE", "resource", row -> row.key().resource()).onlyWide();
    columns.add("GPUS", "gpus", Capacity::gpus);
    columns.add("HELD", "held", Capacity::held);
    columns.add("IDLE", "idle", Capacity::idle, CapacityListing::warningUnlessZero);
    columns.add("FREE", "free", Capacity::free);
    columns.add("STRANDED", "stranded", Capacity::stranded, CapacityListing::warningUnlessZero);
    columns.add(
        "UNAVAILABLE", "unavailable", Capacity::unavailable, CapacityListing::warningUnlessZero);
    for (String shape : shapes) {
      columns.add(
          shape.isEmpty() ? "FIT" : "FIT-" + shape,
          "fit" + shape,
          row -> row.fits().get(shapes.indexOf(shape)));
    }
    return columns;
  }

  private static Object warningUnlessZero(long gpus) {
    return gpus == 0 ? "0" : Colored.warning(gpus);
  }

  /** A waiting pod may suit several pools, so waits are counted by model alone. */
  SortedMap<String, Long> waitingGpus() {
    SortedMap<String, Long> byModel = new TreeMap<>();
    waits.forEach(
        wait ->
            byModel.merge(
                wait.subject().model(),
                Math.round(requireNonNullElse(wait.subject().gpus(), 0.0)),
                Long::sum));
    return byModel;
  }

  String describeWaits(Instant now) {
    if (waits.isEmpty()) {
      return "Nothing waits for GPUs.";
    }
    List<String> wanted = new ArrayList<>();
    waitingGpus()
        .forEach(
            (model, gpus) ->
                wanted.add(
                    GpuModels.count(gpus, model)
                        + (model.equals(GpuModels.ANY) ? " of any model" : "")));
    long workloads =
        waits.stream()
            .map(wait -> wait.subject().namespace() + "/" + wait.subject().workload())
            .distinct()
            .count();
    return "%s %s for %s, the longest for %s. gpumon why says why."
        .formatted(
            Cells.count(workloads, "workload"),
            workloads == 1 ? "waits" : "wait",
            Text.and(wanted),
            Cells.age(waits.get(0).subject().since(), now));
  }
}
