package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The status of a GpuJobReport. All but {@code days} is worked out from those, for people. */
public record JobStatus(
    @JsonPropertyDescription("The oldest format whose readers understand this report.") @Required
        int format,
    @JsonPropertyDescription("The job in a few figures.") @Required Summary summary,
    @JsonPropertyDescription("What its owner should know. A healthy job has none.")
        List<Note> notes,
    @JsonPropertyDescription("The figures, by day. gpumon job adds them up and explains them.")
        List<JobDay> days) {

  public static final int FORMAT = 1;

  public record Summary(
      @JsonPropertyDescription("Its kind and name, such as JobSet/train.") String workload,
      @JsonPropertyDescription("The team that pays.") String team,
      @JsonPropertyDescription("Running, Succeeded, Failed, Stopped, Ended or Unknown.")
          String phase,
      @JsonPropertyDescription("When it got its first GPU.") Instant start,
      @JsonPropertyDescription("When it ended, or how far the figures have got.") Instant until,
      @JsonPropertyDescription("The most GPUs that it held at once.") double gpus,
      @JsonPropertyDescription("Their models.") String model,
      @JsonPropertyDescription("The GPU hours that it held, as in the ledger.") double gpuHours,
      @JsonPropertyDescription("Those that were idle or underused.") double wastedHours,
      @JsonPropertyDescription("How busy it kept its GPUs. Absent if that was never measured.")
          @Nullable Integer busyPercent,
      @JsonPropertyDescription("A decimal number. Absent if some hours had no price.")
          @Nullable String cost,
      @JsonPropertyDescription("The currency of the cost.") @Nullable String currency,
      @JsonPropertyDescription("The kinds of its notes.") String findings) {}

  public record Note(
      @JsonPropertyDescription("Such as NeverUsed or ProbablyHung.") String kind,
      @JsonPropertyDescription("What was seen.") String evidence,
      @JsonPropertyDescription("What to try.") String advice) {}
}
