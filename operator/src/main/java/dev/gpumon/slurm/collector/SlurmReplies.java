package dev.gpumon.slurm.collector;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/**
 * The fields that we read of slurmrestd's replies. A missing field is empty or zero. A field whose
 * form differs between versions of the API is a JsonNode, which {@link SlurmSyntax} reads.
 */
final class SlurmReplies {
  private SlurmReplies() {}

  /**
   * One item of the list of jobs.
   *
   * @param arrayTasks the tasks of a job array that this item stands for, such as 412-9999%5
   * @param nodes a host list, such as gpu[01-03]
   * @param allocatedTres what the job holds in all, such as cpu=2,gres/gpu=4
   * @param gresByNode the generic resources that it holds on each of its nodes, in their order
   */
  record Job(
      @JsonProperty("job_id") long id,
      @JsonProperty("job_state") JsonNode state,
      @JsonProperty("array_task_string") String arrayTasks,
      String account,
      String partition,
      String nodes,
      JsonNode cpus,
      @JsonProperty("tres_alloc_str") String allocatedTres,
      @JsonProperty("gres_detail") List<String> gresByNode) {}

  /**
   * One item of the list of nodes.
   *
   * @param stateFlags only older versions have these apart from the state
   * @param gres the generic resources that the node has
   * @param gresUsed those of them that jobs hold
   */
  record Node(
      String name,
      JsonNode state,
      @JsonProperty("state_flags") JsonNode stateFlags,
      JsonNode cpus,
      String gres,
      @JsonProperty("gres_used") String gresUsed) {}

  /** One item of the list of fair shares: an account, or a user within an account. */
  record Share(
      String name,
      String parent,
      JsonNode type,
      @JsonProperty("effective_usage") JsonNode effectiveUsage,
      Tres tres) {}

  /** What a share has used of each trackable resource (TRES), such as cpu or gres/gpu. */
  record Tres(List<TresUsage> usage) {}

  record TresUsage(String name, JsonNode value) {}

  /** The reply to diag. */
  record Diagnostics(Statistics statistics) {}

  record Statistics(@JsonProperty("jobs_pending") JsonNode pendingJobs) {}
}
