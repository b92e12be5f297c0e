package dev.gpumon.jobs.cli;

import dev.gpumon.api.jobreport.JobDay.Rank;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.jobs.JobWords;
import java.math.BigDecimal;
import java.time.Instant;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** The columns of a list of jobs, and of one job's GPUs. The JSON of one job has both. */
final class JobColumns {
  /** A job in a list. {@code name} is that of its report. */
  record Row(String namespace, String name, JobStatus.Summary job) {}

  private JobColumns() {}

  static Columns<Row> ofJobs(Instant now, boolean wide) {
    var columns = new Columns<Row>();
    columns.addCell("JOB", row -> row.namespace() + "/" + row.job().workload()).shortenToFit();
    columns.addField("namespace", Row::namespace);
    columns.addField("workload", row -> row.job().workload());
    columns.add("TEAM", "team", row -> row.job().team()).onlyWide();
    columns.add(
        "PHASE",
        "phase",
        row -> row.job().phase(),
        phase -> phase.equals(JobPhase.Failed.name()) ? Colored.error(phase) : phase);
    columns.add("AGE", "start", row -> row.job().start(), start -> Cells.age(start, now));
    columns.addField("until", row -> row.job().until());
    columns.addCell("RAN", row -> JobWords.between(row.job().start(), row.job().until()));
    columns.add("GPUS", "gpus", row -> row.job().gpus(), gpus -> Cells.number(gpus, 2));
    columns.add("MODEL", "model", row -> row.job().model()).onlyWide();
    columns.add(
        "BUSY",
        "busyPercent",
        row -> row.job().busyPercent(),
        busy -> busy == null ? null : busy + "%");
    columns.add("HOURS", "gpuHours", row -> row.job().gpuHours(), Cells::amount);
    columns.add("WASTED", "wastedHours", row -> row.job().wastedHours(), Cells::amount);
    columns
        .add(
            "COST",
            "cost",
            row -> row.job().cost() == null ? null : new BigDecimal(row.job().cost()))
        .onlyWide();
    columns.add("CURRENCY", "currency", row -> row.job().currency()).onlyWide();
    columns.add("REPORT", "report", Row::name).onlyWide();
    columns.add(
        "NOTES", "findings", row -> row.job().findings(), notes -> wide ? notes : firstOf(notes));
    return columns;
  }

  /** The most important note comes first. The others would take the room of the job's name. */
  private static @Nullable String firstOf(@Nullable String notes) {
    int more = StringUtils.countMatches(notes, ',');
    return more == 0 ? notes : StringUtils.substringBefore(notes, ',') + " +" + more;
  }

  static Columns<Rank> ofRanks() {
    var columns = new Columns<Rank>();
    columns.addField("pod", Rank::pod);
    columns.addField("node", Rank::node);
    columns.addField("gpuIndex", rank -> rank.gpu().index());
    columns.addField("gpuInstance", rank -> rank.gpu().instance());
    columns.addField("model", rank -> rank.gpu().model());
    columns.addField("gpuHours", rank -> Math.round(rank.use().gpuSeconds() / 3.6) / 1000.0);
    columns.addField("utilization", rank -> value(rank.use().activity().utilization()));
    columns.addField("clockMegahertz", rank -> value(rank.use().activity().clock()));
    columns.addField(
        "peakMemoryBytes",
        rank -> rank.use().peak() == null ? null : rank.use().peak().usedBytes());
    columns.addField("heatSeconds", rank -> rank.use().hindered().heatSeconds());
    columns.addField("powerBrakeSeconds", rank -> rank.use().hindered().brakeSeconds());
    columns.addField("intruderSeconds", rank -> rank.use().hindered().intruderSeconds());
    return columns;
  }

  static @Nullable Double value(@Nullable Mean mean) {
    return mean == null ? null : mean.value();
  }
}
