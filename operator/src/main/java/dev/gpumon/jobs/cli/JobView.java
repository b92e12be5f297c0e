package dev.gpumon.jobs.cli;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.jobs.JobDays;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.Threshold;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One job with its days added up, and the sentences that the text and the page share.
 *
 * @param name that of its report
 */
record JobView(
    String namespace,
    String name,
    JobStatus.Summary summary,
    List<JobStatus.Note> notes,
    JobDay total) {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm").withZone(ZoneOffset.UTC);

  static JobView of(StoredJobReport report) {
    JobStatus status = report.status();
    return new JobView(
        report.metadata().namespace(),
        report.metadata().name(),
        status.summary(),
        status.notes(),
        JobDays.sum(status.days()));
  }

  static String time(Instant time) {
    return TIME.format(time);
  }

  JobPhase phase() {
    return JobPhase.of(summary.phase());
  }

  String duration() {
    return JobWords.between(summary.start(), summary.until());
  }

  String headline() {
    String verb =
        switch (phase()) {
          case Running -> "is running. Its figures so far cover";
          case Unknown -> "was last seen after";
          case Succeeded -> "succeeded after";
          case Failed -> "failed after";
          case Stopped -> "was stopped after";
          case Ended -> "ended after";
        };
    return "%s in %s %s %s.".formatted(summary.workload(), namespace, verb, duration());
  }

  @Nullable String cost() {
    return total.cost() == null
        ? null
        : JobWords.money(total.cost().value(), total.cost().currency());
  }

  double kilowattHours() {
    return total.use().joules() / 3.6e6;
  }

  /** By their headings. */
  Map<String, String> facts() {
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("Held", held());
    facts.put("Start", start());
    facts.put("Work", work());
    GpuUse.Memory peak = total.use().peak();
    if (peak != null) {
      facts.put(
          "Memory",
          (total.ranks().count() > 1 ? "The fullest GPU" : "It")
              + " used up to "
              + JobWords.memory(peak)
              + ".");
    }
    JobDays.exit(total, JobPhase.Failed)
        .filter(exit -> phase() == JobPhase.Failed)
        .ifPresent(exit -> facts.put("End", failure(exit)));
    return facts;
  }

  private String held() {
    List<String> amounts = new ArrayList<>(List.of(JobWords.gpuHours(total.use().gpuSeconds())));
    amounts.addAll(Stream.ofNullable(cost()).toList());
    if (kilowattHours() > 0) {
      amounts.add(Cells.amount(kilowattHours()) + " kWh");
    }
    return "%s %s on %s: %s."
        .formatted(
            Cells.number(summary.gpus(), 2),
            summary.model(),
            Cells.count(total.extent().nodes(), "node"),
            String.join(", ", amounts));
  }

  private String start() {
    JobDay.Times times = total.times();
    String text =
        "It waited " + JobWords.between(times.created(), times.scheduled()) + " for a node.";
    Instant last = times.scheduled();
    if (times.started() != null) {
      text += " Its containers ran " + JobWords.between(last, times.started()) + " later.";
      last = times.started();
    }
    // Work that began before the count did has no known start.
    if (times.firstWork() != null
        && !Threshold.UNSEEN_TIME.liesBetween(times.scheduled(), times.from())) {
      text +=
          " Its first GPU work came " + JobWords.between(last, times.firstWork()) + " after that.";
    }
    return text;
  }

  private String work() {
    GpuUse use = total.use();
    if (Double.isNaN(use.utilization())) {
      return "How busy it was could not be measured.";
    }
    Mean tensor = use.activity().tensor();
    return "Its GPUs were busy %s of the time%s. It left %s unused."
        .formatted(
            Cells.percent(use.utilization()),
            tensor == null ? "" : ", and their tensor cores " + Cells.percent(tensor.value()),
            JobWords.gpuHours(use.wastedGpuSeconds()));
  }

  private static String failure(PodExit exit) {
    return "Pod "
        + exit.pod()
        + " failed"
        + (exit.exitCode() == null ? "" : " with exit code " + exit.exitCode())
        + (exit.reason() == null || exit.reason().equals("Error") ? "" : " (" + exit.reason() + ")")
        + ".";
  }

  String withoutNotes() {
    return (phase().isOver() ? "Nothing stood out." : "Nothing stands out so far.")
        + (total.extent().server()
            ? " gpumon cannot tell whether a server or a Ray cluster hangs."
            : "");
  }
}
