package dev.gpumon.capacity.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.base.terminal.Table;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Prints what waits for GPUs: as a list, or with each explanation in full. */
public record WaitListing(List<GpuWait> waits, Instant now) {
  private record Document(JsonNode waiting, List<String> blindSpots) {}

  void printList(Output output) {
    output.printRows(columns(), waits);
  }

  void printJson(Output output, List<String> gaps) {
    output.printJson(new Document(columns().toJson(waits), gaps));
  }

  private Columns<GpuWait> columns() {
    var columns = new Columns<GpuWait>();
    columns
        .addCell("WORKLOAD", wait -> wait.subject().namespace() + "/" + wait.subject().workload())
        .shortenToFit();
    columns.addField("namespace", wait -> wait.subject().namespace());
    columns.addField("workload", wait -> wait.subject().workload());
    columns.addField("pod", wait -> wait.subject().pod());
    columns.add("PODS", "pods", wait -> wait.subject().pods());
    columns.add(
        "GPUS",
        "gpus",
        wait -> wait.subject().gpus(),
        gpus -> gpus == null ? null : Cells.number(gpus, 2));
    columns.add("MODEL", "model", wait -> wait.subject().model()).onlyWide();
    columns.add("WAITED", "since", wait -> wait.subject().since(), since -> Cells.age(since, now));
    columns.addField("request", wait -> wait.subject().request());
    columns.add("REASON", "reason", GpuWait::reason);
    columns.addField("obstacles", GpuWait::obstacles);
    columns.addField("remarks", GpuWait::remarks);
    columns.add("WHY", "summary", GpuWait::summary).wrapToFit();
    return columns;
  }

  public void printInFull(Output output) {
    for (int each = 0; each < waits.size(); each++) {
      if (each > 0) {
        output.println();
      }
      print(waits.get(each), output);
    }
  }

  private void print(GpuWait wait, Output output) {
    GpuWait.Subject subject = wait.subject();
    String time = Durations.precise(Duration.between(Instant.parse(subject.since()), now));
    String workload = subject.workload() + " in " + subject.namespace();
    String one = subject.pod() == null ? workload : subject.namespace() + "/" + subject.pod();
    output.printParagraph(
        subject.pods() > 1
            ? "%d pods of %s have waited up to %s, each for %s."
                .formatted(subject.pods(), workload, time, subject.request())
            : "%s has waited %s for %s.".formatted(one, time, subject.request()));
    output.printParagraph(wait.summary());
    if (!wait.obstacles().isEmpty()) {
      var table = new Table().wrapping();
      int width =
          wait.obstacles().stream()
              .mapToInt(line -> String.valueOf(line.gpus()).length())
              .max()
              .orElse(0);
      wait.obstacles()
          .forEach(
              line ->
                  table.row(
                      " ".repeat(2 + width - String.valueOf(line.gpus()).length())
                          + Cells.count(line.gpus(), "GPU"),
                      line.where()));
      output.println();
      output.print(table);
    }
    if (!wait.remarks().isEmpty()) {
      output.println();
      wait.remarks().forEach(output::printParagraph);
    }
  }
}
