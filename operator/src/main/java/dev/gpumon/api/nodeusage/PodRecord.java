package dev.gpumon.api.nodeusage;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.api.jobreport.Timeline;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one pod did with its GPUs on one day, as far as one account has counted it. The operator
 * joins these records to a GpuJobReport. They cover the same time as the account's rows.
 */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
public record PodRecord(
    @JsonPropertyDescription("Who the pod is.") Identity pod,
    @JsonPropertyDescription("When the pod was created.") Instant created,
    @JsonPropertyDescription("When its node took it, and gave it its GPUs.") Instant scheduled,
    @JsonPropertyDescription("When its first container started.") @Nullable Instant started,
    @JsonPropertyDescription("When this record's first GPU work was seen.")
        @Nullable Instant firstWork,
    @JsonPropertyDescription("When this record begins.") Instant from,
    @JsonPropertyDescription("How far it has got.") Instant until,
    @JsonPropertyDescription("Its GPUs.") List<HeldGpu> gpus,
    @JsonPropertyDescription("Its utilization over time.") Timeline timeline,
    @JsonPropertyDescription("The longest times in which none of its GPUs worked.")
        List<Spell> spells,
    @JsonPropertyDescription("Set while it is busy but not working.")
        @Nullable Instant stalledSince,
    @JsonPropertyDescription("What hit it.") List<JobIncident> incidents,
    @JsonPropertyDescription("Set once it has ended.") @Nullable PodExit exit) {

  private static final Pattern OBJECT_NAME = Pattern.compile("[a-z0-9]([-a-z0-9]{0,98}[a-z0-9])?");

  @JsonInclude(JsonInclude.Include.NON_DEFAULT)
  public record Identity(
      @JsonPropertyDescription("The pod's namespace.") String namespace,
      @JsonPropertyDescription("The pod's name.") String name,
      @JsonPropertyDescription("The pod's UID.") String uid,
      @JsonPropertyDescription("Its workload's kind and name.") String workload,
      @JsonPropertyDescription("The name of its job's GpuJobReport.") String job,
      @JsonPropertyDescription("Its role in the job, such as worker.") String role,
      @JsonPropertyDescription(
              "The pod's team label, which counts only in spec.usage.sharedNamespaces.")
          String team,
      @JsonPropertyDescription("Its node's pool.") String pool,
      @JsonPropertyDescription("Whether it looks like a server, which may wait for requests.")
          boolean server,
      @JsonPropertyDescription("Whether it runs a model server, which takes its memory ahead.")
          boolean modelServer) {

    /** Identifies its job in the cluster. */
    public String jobKey() {
      return namespace + "/" + job;
    }
  }

  public record Spell(
      @JsonPropertyDescription("When it began.") Instant from,
      @JsonPropertyDescription("When it ended, or how far it has got.") Instant until,
      @JsonPropertyDescription("Whether a GPU was busy meanwhile, without working.")
          boolean stalled) {

    public Duration length() {
      return Duration.between(from, until);
    }
  }

  /** The day in UTC on which it lies. */
  public LocalDate day() {
    return LocalDate.ofInstant(from, ZoneOffset.UTC);
  }

  public double gpuSeconds() {
    return gpus.stream().mapToDouble(gpu -> gpu.use().gpuSeconds()).sum();
  }

  /** Whether a report can be made of it. A broken node may have written it. */
  public boolean wellFormed() {
    long seconds = Duration.between(from, until).toSeconds();
    long day = Duration.ofDays(1).toSeconds();
    return Stream.of(pod.namespace(), pod.job()).allMatch(OBJECT_NAME.asMatchPredicate())
        && seconds >= 0
        && seconds <= day
        && timeline.wellFormed()
        && gpus.stream()
            .mapToDouble(gpu -> gpu.use().gpuSeconds())
            .allMatch(each -> each >= 0 && each <= 2 * day);
  }
}
