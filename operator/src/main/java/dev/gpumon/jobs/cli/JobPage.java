package dev.gpumon.jobs.cli;

import static java.util.stream.Collectors.joining;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobDay.Rank;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.jobreport.Timeline;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Html;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.RankList;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The page that {@code gpumon job -o html} prints. It fills in the template job.html. */
record JobPage(JobView job) {
  void print(Output output) {
    Html.printPage(
        output,
        JobPage.class,
        "job.html",
        Map.of(
            "title", Html.escape(job.headline()),
            "subtitle",
                Html.escape(
                    "Team %s, from %s to %s UTC. Its report is %s."
                        .formatted(
                            job.summary().team(),
                            JobView.time(job.summary().start()),
                            JobView.time(job.summary().until()),
                            job.name())),
            "headlines", headlines(),
            "notes", notes(),
            "facts",
                job.facts().entrySet().stream()
                    .map(fact -> "<dt>" + fact.getKey() + "<dd>" + Html.escape(fact.getValue()))
                    .collect(joining("\n")),
            "timeline", timeline(),
            "ranks", spread() + ranks()));
  }

  private String headlines() {
    JobStatus.Summary summary = job.summary();
    return Html.headline(Cells.number(summary.gpus(), 2), summary.model())
        + Html.headline(Cells.amount(summary.gpuHours()), "GPU hours")
        + Html.headline(summary.busyPercent() == null ? null : summary.busyPercent() + "%", "busy")
        + Html.headline(
            summary.busyPercent() == null ? null : Cells.amount(summary.wastedHours()),
            "GPU hours unused")
        + Html.headline(job.cost(), "cost");
  }

  private String notes() {
    if (job.notes().isEmpty()) {
      return Html.paragraphs(List.of(job.withoutNotes()));
    }
    return job.notes().stream()
        .map(
            note ->
                "<div class=missing><b>"
                    + Html.escape(note.evidence())
                    + "</b>"
                    + Html.paragraphs(List.of(note.advice()))
                    + "</div>")
        .collect(joining("\n"));
  }

  private String timeline() {
    Timeline timeline = job.total().timeline();
    double[] slots = timeline.utilization();
    if (slots.length == 0) {
      return "<p>Nothing was measured.</p>";
    }
    var bars = new StringBuilder();
    for (int slot = 0; slot < slots.length; slot++) {
      String time = JobView.time(Instant.ofEpochSecond(timeline.start() + slot * timeline.step()));
      bars.append("<div>")
          .append(
              Double.isNaN(slots[slot])
                  ? ""
                  : Html.segment(
                      "used", "height", slots[slot], time + ": " + Cells.percent(slots[slot])))
          .append("</div>");
    }
    return axis("100%", "Each bar is " + JobWords.time((double) timeline.step()) + ".")
        + "<div class=chart>"
        + bars
        + "</div>"
        + axis(
            JobView.time(Instant.ofEpochSecond(timeline.start())),
            JobView.time(Instant.ofEpochSecond(timeline.end())));
  }

  /** A large job lists only the GPUs that stand out, so this chart shows the rest. */
  private String spread() {
    JobDay.Ranks ranks = job.total().ranks();
    int most = ranks.spread().stream().reduce(0, Math::max);
    if (ranks.count() <= ranks.listed().size() || most == 0) {
      return "";
    }
    var bars = new StringBuilder();
    for (int bin = 0; bin < ranks.spread().size(); bin++) {
      int count = ranks.spread().get(bin);
      String tooltip =
          "%s: %d%% to %d%% busy".formatted(Cells.count(count, "GPU"), 10 * bin, 10 * bin + 10);
      bars.append("<div>")
          .append(
              count == 0
                  ? ""
                  : Html.segment("used", "height", 0.85 * count / most, tooltip) + count)
          .append("</div>");
    }
    return "<p>Each bar counts the GPUs that were that busy.</p><div class=chart>"
        + bars
        + "</div>"
        + axis("0% busy", "100% busy")
        + "<p>These "
        + ranks.listed().size()
        + " of its "
        + ranks.count()
        + " GPUs stand out, or left the most hours unused.</p>";
  }

  private static String axis(String left, String right) {
    return "<div class=axis><span>" + left + "</span><span>" + right + "</span></div>";
  }

  private String ranks() {
    return job.total().ranks().listed().stream()
        .map(JobPage::rank)
        .collect(joining("\n", "<div class=ranks>", "</div>"));
  }

  private static String rank(Rank rank) {
    GpuUse use = rank.use();
    List<String> figures =
        new ArrayList<>(
            List.of(
                Double.isNaN(use.utilization())
                    ? "not measured"
                    : String.valueOf(Cells.percent(use.utilization()))));
    Optional.ofNullable(use.activity().clock())
        .ifPresent(clock -> figures.add(Math.round(clock.value()) + " MHz"));
    Optional.ofNullable(use.peak()).ifPresent(peak -> figures.add(JobWords.memory(peak)));
    boolean standsOut =
        RankList.wasSlowed(rank)
            || RankList.lagsInUtilization(rank)
            || RankList.lagsInClock(rank)
            || RankList.hadIntruder(rank);
    String colour = standsOut ? "idle" : "used";
    if (RankList.wasSlowed(rank)) {
      figures.add("slowed for " + JobWords.time(use.hindered().slowedSeconds()));
    }
    return "<span>%s</span><div>%s</div><small>%s</small>"
        .formatted(
            Html.escape(
                rank.pod()
                    + ", "
                    + rank.node()
                    + ", GPU "
                    + Cells.gpu(rank.gpu().index(), rank.gpu().instance())),
            Double.isNaN(use.utilization())
                ? ""
                : Html.segment(colour, "width", use.utilization(), figures.get(0)),
            Html.escape(String.join(", ", figures)));
  }
}
