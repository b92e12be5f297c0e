package dev.gpumon.api.namespacereport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import io.fabric8.generator.annotation.Required;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The status of a GpuNamespaceReport: the GPUs that a namespace holds or misuses, and its GPU
 * hours. The counts cover only the nodes that are seen.
 */
public record NamespaceStatus(
    @JsonPropertyDescription(
            "Full, Partial or None: how much is seen of the nodes that are listed here.")
        @Required
        Coverage coverage,
    @JsonPropertyDescription("GPUs held. A share counts as its part of a card.")
        @Nullable Double heldGpus,
    @JsonPropertyDescription("Held GPUs that have been idle for five minutes or more.")
        @Nullable Double idleGpus,
    @JsonPropertyDescription("Illegal processes of this namespace's pods.")
        @Nullable Integer illegalProcessCount,
    @JsonPropertyDescription("Illegal processes, of anyone, on what this namespace holds.")
        @Nullable Integer intruders,
    @JsonPropertyDescription(
            "How many more nodes there are than fit here. Those with findings or idle GPUs come"
                + " first.")
        @Required
        int omittedNodes,
    @JsonPropertyDescription("The nodes where it holds or misuses a GPU.") @Required
        List<OnNode> nodes,
    @JsonPropertyDescription("The namespace's GPU hours: this month, then the previous month.")
        @Nullable List<Month> usage,
    @JsonPropertyDescription(
            "Why its pods wait for GPUs, for the 50 workloads that have waited longest.")
        @Nullable List<GpuWait> waiting) {

  public static final int MAX_WAITS = 50;

  public record Month(
      @JsonPropertyDescription("The month in UTC, such as 2026-11.") @Required String month,
      @JsonPropertyDescription("GPU hours that the scheduler granted.") @Required
          double allocatedHours,
      @JsonPropertyDescription("The currency of the costs.") @Required String currency,
      @JsonPropertyDescription("Why the figures may not be whole or final.") @Required
          List<String> notes,
      @JsonPropertyDescription("The hours, by team and model.") @Required List<Hours> rows,
      @JsonPropertyDescription(
              "The same hours by workload, pool and labels too. The smallest are named (other).")
          @Nullable List<Hours> workloads,
      @JsonPropertyDescription("The cluster's name on bills.") @Nullable String cluster,
      @JsonPropertyDescription("The UID of the namespace kube-system.") @Nullable String clusterId,
      @JsonPropertyDescription("The prices that these hours had.") @Nullable List<Price> prices,
      @JsonPropertyDescription("Which detail the figures lack, though they are whole.")
          @Nullable List<String> remarks) {}

  public record Price(
      @JsonPropertyDescription("The card's model.") @Required String model,
      @JsonPropertyDescription("The nodes' pool.") @Nullable String pool,
      @JsonPropertyDescription("A decimal number.") @Required String perHour,
      @JsonPropertyDescription("The first day that had it.") @Required String from,
      @JsonPropertyDescription("The last day that had it.") @Required String to) {}

  public record Hours(
      @JsonPropertyDescription("The value of the team label, else the namespace.") @Required
          String team,
      @JsonPropertyDescription("The card's model.") @Required String model,
      @JsonPropertyDescription("Its kind and name.") @Nullable String workload,
      @JsonPropertyDescription("The nodes' pool.") @Nullable String pool,
      @JsonPropertyDescription("The values of spec.usage.labels.")
          @Nullable Map<String, String> labels,
      @JsonPropertyDescription("Allocated hours, weighted by the holders' own utilization.")
          @Required
          double usedHours,
      @JsonPropertyDescription("The part of working holders' shares that they did not use.")
          @Nullable Double underusedHours,
      @JsonPropertyDescription("Allocated hours with no work for five minutes or more.") @Required
          double idleHours,
      @JsonPropertyDescription("Allocated hours whose use could not be measured.") @Required
          double unmeasuredHours,
      @JsonPropertyDescription("Hours of illegal processes, once for each GPU.") @Required
          double illegalHours,
      @JsonPropertyDescription("The cards' energy, by the shares held.") @Required
          double kilowattHours,
      @JsonPropertyDescription("Allocated hours that had no price, and that the cost leaves out.")
          @Required
          double unpricedHours,
      @JsonPropertyDescription("A decimal number. Absent where no hour had a price.")
          @Nullable String cost,
      @JsonPropertyDescription("The part of the cost that the idle hours make up.")
          @Nullable String idleCost,
      @JsonPropertyDescription("The part of the cost that the underused hours make up.")
          @Nullable String underusedCost) {}

  /** The most nodes, holders and findings that a report lists, all together. */
  public static final int MAX_ENTRIES = 1000;

  public record OnNode(
      @JsonPropertyDescription("The node's name.") @Required String node,
      @JsonPropertyDescription(
              "If this is None, what this namespace held or ran there is no longer known.")
          @Required
          Coverage coverage,
      @JsonPropertyDescription("What this namespace holds there.") @Required
          List<GpuHolder> holders,
      @JsonPropertyDescription("This namespace's illegal processes there.") @Required
          List<IllegalProcess> illegalProcesses) {}
}
