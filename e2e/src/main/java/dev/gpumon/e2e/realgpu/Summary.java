package dev.gpumon.e2e.realgpu;

import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.e2e.realgpu.Comparison.Result;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The table at the end of a run. It has one row for each thing: its most telling comparison. */
record Summary(List<Comparison> rows) {
  static Summary of(List<Comparison> all) {
    Map<String, Comparison> byThing = new LinkedHashMap<>();
    for (Comparison each : all) {
      byThing.merge(
          each.what(),
          each,
          (kept, next) -> next.result().compareTo(kept.result()) >= 0 ? next : kept);
    }
    return new Summary(
        byThing.values().stream().sorted(Comparator.comparing(Comparison::result)).toList());
  }

  long count(Result result) {
    return rows.stream().filter(row -> row.result() == result).count();
  }

  void print(Output output) {
    var columns = new Columns<Comparison>();
    columns.addCell(
        "RESULT", row -> row.result().name().toLowerCase(Locale.ROOT).replace('_', ' '));
    columns.addCell("WHAT", Comparison::what);
    columns.addCell("GPUMON", Comparison::ours);
    columns.addCell("EXPECTED", Comparison::expected);
    columns.addCell("WHERE", Comparison::where);
    output.printRows(columns, rows);
    output.println();
    output.println(
        "%d agreed, %d differed, and %d were not answered by nvidia-smi or the card."
            .formatted(count(Result.AGREED), count(Result.DIFFERED), count(Result.NOT_ANSWERED)));
  }
}
