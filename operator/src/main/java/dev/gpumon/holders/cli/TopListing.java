package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Prints a {@link TopView} for {@code gpumon top}, with a row for each holder or each group of
 * them.
 *
 * @param order null for the usual one: holders by their place, and groups by their size
 * @param teams by namespace; a namespace that is not in it is its own team
 */
record TopListing(
    TopView view,
    TopGrouping by,
    @Nullable TopOrder order,
    Map<String, String> teams,
    Instant now) {
  void print(Output output) {
    if (by == TopGrouping.HOLDER) {
      print(
          output,
          "holders",
          holderColumns(output.format() == Format.WIDE),
          (order == null ? view : view.sorted(order)).rows());
    } else {
      List<HolderSum> sums = view.sums(by, namespace -> teams.getOrDefault(namespace, namespace));
      print(
          output,
          Cells.lower(by) + "s",
          sumColumns(),
          sums.stream().sorted(requireNonNullElse(order, TopOrder.GPUS).ofSums()).toList());
    }
    view.gaps().forEach(output::warn);
  }

  private <R> void print(Output output, String jsonName, Columns<R> columns, List<R> rows) {
    switch (output.format()) {
      case JSON -> {
        Map<String, @Nullable Object> document = new LinkedHashMap<>();
        document.put(jsonName, columns.toJson(rows));
        document.put("totals", view.totals());
        document.put("blindSpots", view.gaps());
        output.printJson(document);
      }
      case CSV -> output.printRows(columns, rows);
      default -> {
        if (!view.rows().isEmpty()) {
          output.printRows(columns, rows);
        }
        output.println(summary());
      }
    }
  }

  private Columns<TopRow> holderColumns(boolean wide) {
    var columns = new Columns<TopRow>();
    columns.add("NODE", "node", TopRow::node).shortenToFit();
    columns.addCell("GPU", row -> Cells.gpu(row.gpuIndex(), row.gpuInstance()));
    columns.addField("gpuIndex", TopRow::gpuIndex);
    columns.addField("gpuInstance", TopRow::gpuInstance);
    columns.addField("gpuUuid", TopRow::gpuUuid);
    columns
        .add("MODEL", "model", TopRow::model, model -> wide ? model : Cells.model(model))
        .shortenToFit();
    columns.addCell("HOLDER", held(TopListing::holderCell)).shortenToFit();
    columns.addField("namespace", held(GpuHolder::namespace));
    columns.addField("workload", held(GpuHolder::workload));
    columns.addField("pod", held(GpuHolder::pod));
    columns.addField("share", held(GpuHolder::share));
    columns.addCell("HELD", held(holder -> Cells.age(holder.since(), now)));
    columns.addField("since", held(GpuHolder::since));
    columns.addField("idleSince", held(GpuHolder::idleSince));
    columns.addField("measured", held(GpuHolder::measured));
    columns.add("UTIL", "utilization", TopRow::utilization, Cells::percent);
    columns.addCell("MEMORY", TopListing::memoryCell);
    columns.addField("usedMemoryBytes", TopRow::usedMemoryBytes);
    columns.addField("memoryBytes", held(GpuHolder::memoryBytes));
    columns.addCell("IDLE", held(this::idleCell));
    columns.add("INTRUDERS", "intruders", TopRow::intruders, TopListing::intrudersCell);
    columns.addCell("SHARE", held(holder -> Cells.number(holder.share(), 2))).onlyWide();
    columns.addCell("POD", held(GpuHolder::pod)).onlyWide();
    columns.addCell("UUID", TopRow::gpuUuid).onlyWide();
    return columns;
  }

  private Columns<HolderSum> sumColumns() {
    var columns = new Columns<HolderSum>();
    for (String field : by.fields()) {
      int place = by.fields().indexOf(field);
      columns
          .add(field.toUpperCase(Locale.ROOT), field, sum -> sum.names().get(place))
          .shortenToFit();
    }
    columns.add("GPUS", "heldGpus", HolderSum::heldGpus, gpus -> Cells.number(gpus, 2));
    columns.addField("idleGpus", HolderSum::idleGpus);
    columns.add("UTIL", "utilization", HolderSum::utilization, Cells::percent);
    columns.addCell("MEMORY", sum -> Cells.memory(sum.usedMemoryBytes(), sum.memoryBytes()));
    columns.addField("usedMemoryBytes", HolderSum::usedMemoryBytes);
    columns.addField("memoryBytes", HolderSum::memoryBytes);
    columns.addCell(
        "IDLE",
        sum -> sum.idleGpus() == 0 ? null : Colored.warning(Cells.number(sum.idleGpus(), 2)));
    columns.add("INTRUDERS", "intruders", HolderSum::intruders, TopListing::intrudersCell);
    return columns;
  }

  /** A value that is null on a free GPU. */
  private static Function<TopRow, @Nullable Object> held(
      Function<GpuHolder, @Nullable Object> value) {
    return row -> row.held(value);
  }

  private static String holderCell(GpuHolder holder) {
    return (holder.namespace() == null ? "" : holder.namespace() + "/") + holder.workload();
  }

  private static @Nullable String memoryCell(TopRow row) {
    return row.held(holder -> Cells.memory(row.usedMemoryBytes(), holder.memoryBytes()));
  }

  private @Nullable Object idleCell(GpuHolder holder) {
    String idleFor = Cells.age(holder.idleSince(), now);
    if (idleFor != null) {
      return Colored.warning(idleFor);
    }
    return holder.measured() ? null : "?";
  }

  private static @Nullable Colored intrudersCell(int intruders) {
    return intruders == 0 ? null : Colored.error(intruders);
  }

  private String summary() {
    GpuTotals totals = view.totals();
    if (totals != null) {
      return describe(totals);
    }
    if (view.rows().isEmpty()) {
      return "No holder is listed.";
    }
    HolderSum listed = HolderSum.of(List.of(), view.rows());
    return "GPUs listed: %s (%s idle)"
        .formatted(Cells.number(listed.heldGpus(), 2), Cells.number(listed.idleGpus(), 2));
  }

  private static String describe(GpuTotals totals) {
    String counted =
        "%s: %d held (%d idle), %d free, %s%d unhealthy, %d unseen"
            .formatted(
                Cells.count(totals.gpus(), "GPU"),
                totals.held(),
                totals.idle(),
                totals.free(),
                (totals.cordoned() == 0 ? "" : totals.cordoned() + " cordoned, ")
                    + (totals.misused() == 0 ? "" : totals.misused() + " misused, "),
                totals.unhealthy(),
                totals.unseen());
    return totals.uncountedNodes() == 0
        ? counted
        : counted
            + "; not counted: the GPUs of "
            + Cells.count(totals.uncountedNodes(), "unseen node");
  }
}
