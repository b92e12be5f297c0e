package dev.gpumon.e2e.realgpu;

import dev.gpumon.base.Resources;
import java.util.List;

/** A row of figures.tsv, which says what its columns mean. */
public record FigureRow(String series, String source, double scale, double slack) {
  public static final List<FigureRow> ALL =
      Resources.table(FigureRow.class, "figures.tsv").stream()
          .map(
              row ->
                  new FigureRow(
                      row.get(0),
                      row.get(1),
                      Double.parseDouble(row.get(2)),
                      Double.parseDouble(row.get(3))))
          .toList();

  /** The ids to ask dmon for. They are its last columns, in this order. */
  static final List<String> GPM_IDS =
      ALL.stream().filter(FigureRow::isGpm).map(FigureRow::gpmId).toList();

  public String metric() {
    return "gpumon_gpu_" + series.replaceFirst(" .*", "");
  }

  /** Each is written as name=value. */
  List<String> labels() {
    return List.of(series.split(" ", -1)).stream().skip(1).toList();
  }

  public boolean isGpm() {
    return source.startsWith("gpm ");
  }

  public boolean isOfInstance() {
    return series.startsWith("instance_");
  }

  String gpmId() {
    return source.substring("gpm ".length());
  }
}
