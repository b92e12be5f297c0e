package dev.gpumon.jobs.cli;

import static java.util.stream.Collectors.joining;

import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.jobreport.Timeline;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.jobs.JobWords;
import java.util.stream.DoubleStream;

/** Prints one job for a terminal. */
record JobText(JobView job) {
  private static final String BARS = "▁▂▃▄▅▆▇█";

  void print(Output output) {
    output.printParagraph(job.headline());
    output.println();
    var table = new Table().wrapping();
    job.facts().forEach(table::row);
    Timeline timeline = job.total().timeline();
    if (timeline.measured().size() > 1) {
      table.row(
          "Timeline",
          DoubleStream.of(timeline.utilization()).mapToObj(JobText::bar).collect(joining()));
      table.row(
          " ",
          "Each bar is %s, from %s to %s UTC. A full bar is 100%% busy."
              .formatted(
                  JobWords.time((double) timeline.step()),
                  JobView.time(job.total().times().from()),
                  JobView.time(job.summary().until())));
    }
    output.print(table);
    output.println();
    if (job.notes().isEmpty()) {
      output.println(job.withoutNotes());
    }
    for (JobStatus.Note note : job.notes()) {
      output.printParagraph("- " + note.evidence());
      output.println("  " + Cells.paragraph(note.advice()));
    }
  }

  /** A dot is a time in which nothing was measured. */
  private static String bar(double utilization) {
    if (Double.isNaN(utilization)) {
      return "·";
    }
    return String.valueOf(
        BARS.charAt((int) Math.max(0, Math.min(BARS.length() - 1, utilization * BARS.length()))));
  }
}
