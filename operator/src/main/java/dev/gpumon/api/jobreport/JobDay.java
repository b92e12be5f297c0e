package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A job's figures for one day, or for several that were merged. The operator adds a day up anew
 * from the agents' records for as long as those exist, so a record that is written twice counts
 * once.
 */
public record JobDay(
    @JsonPropertyDescription("In UTC. For merged days, the last of them.") String day,
    @JsonPropertyDescription("Whether it also holds all earlier days, and no longer changes.")
        boolean merged,
    @JsonPropertyDescription("When things happened.") Times times,
    @JsonPropertyDescription("How large the job was.") Extent extent,
    @JsonPropertyDescription("What it did with all of its GPUs.") GpuUse use,
    @JsonPropertyDescription("What its hours cost. Absent if some had no price.")
        @Nullable Cost cost,
    @JsonPropertyDescription("The times in which none of its pods worked.") Pauses pauses,
    @JsonPropertyDescription("Its utilization over time.") Timeline timeline,
    @JsonPropertyDescription("How its GPUs differ.") Ranks ranks,
    @JsonPropertyDescription("The latest things that hit it.") List<JobIncident> incidents,
    @JsonPropertyDescription("A pod for each way in which its last pods ended.")
        List<PodExit> exits) {

  public record Times(
      @JsonPropertyDescription("When its first pod was created.") Instant created,
      @JsonPropertyDescription("When it got its first GPU.") Instant scheduled,
      @JsonPropertyDescription("When its first container started.") @Nullable Instant started,
      @JsonPropertyDescription("When its first GPU work was seen.") @Nullable Instant firstWork,
      @JsonPropertyDescription("When its last pod got its GPUs.") Instant lastScheduled,
      @JsonPropertyDescription("When its count begins.") Instant from,
      @JsonPropertyDescription("When its count ends.") Instant until,
      @JsonPropertyDescription("The longest that one of its pods went uncounted in between.")
          long unseenSeconds) {}

  public record Extent(
      @JsonPropertyDescription("The most GPUs that it held at once.") double gpus,
      @JsonPropertyDescription("The most GPUs that one pod held.") double podGpus,
      @JsonPropertyDescription("On how many nodes it ran in a day.") int nodes,
      @JsonPropertyDescription("The models of its GPUs.") List<String> models,
      @JsonPropertyDescription("The pool of its first node.") String pool,
      @JsonPropertyDescription("Whether it looks like a server, which may wait for requests.")
          boolean server,
      @JsonPropertyDescription("Whether it runs a model server, which takes its memory ahead.")
          boolean modelServer) {}

  public record Cost(
      @JsonPropertyDescription("A decimal number.") String amount,
      @JsonPropertyDescription("Its currency.") String currency) {
    public static Cost of(BigDecimal amount, String currency) {
      return new Cost(amount.setScale(4, RoundingMode.HALF_UP).toPlainString(), currency);
    }

    public BigDecimal value() {
      return new BigDecimal(amount);
    }
  }

  public record Ranks(
      @JsonPropertyDescription("How many pairs of a pod and a GPU there were in a day.") int count,
      @JsonPropertyDescription(
              "How many of those did no work. Absent while it is too early to say.")
          @Nullable Integer unused,
      @JsonPropertyDescription(
              "How many were up to 10% busy, up to 20%, and so on, on its last full day.")
          List<Integer> spread,
      @JsonPropertyDescription("All of them, or in a large job those that stand out.")
          List<Rank> listed) {}

  public record Rank(
      @JsonPropertyDescription("The pod's name.") String pod,
      @JsonPropertyDescription("The pod's node.") String node,
      @JsonPropertyDescription("The GPU, and what was done with it.") HeldGpu gpu,
      @JsonPropertyDescription(
              "The median utilization of the GPUs that have the same role and model.")
          @Nullable Double usualUtilization,
      @JsonPropertyDescription("Their median clock, in MHz.") @Nullable Double usualClock) {

    public String key() {
      return pod + "/" + node + "/" + gpu.index() + "/" + gpu.instance();
    }

    public GpuUse use() {
      return gpu.use();
    }
  }
}
