package dev.gpumon.api.nodereport;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.monitoring.HealthSpec;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The status of a GpuNodeReport: what one agent sees. It holds no figure that keeps changing, so
 * the agent writes it only when something has happened.
 *
 * <p>A new field must be nullable, since older agents do not write it. It also needs a check in
 * NodeStatusChecks. The operator sees it only if StoredNodeReport.Essentials lists it and
 * CompactStatus keeps it.
 */
public record NodeStatus(
    @JsonPropertyDescription(
            "The pod that wrote this. The report counts only while that pod is Ready; soon after,"
                + " the operator sets coverage to None.")
        @Required
        String agentPod,
    @JsonPropertyDescription(
            "How much of the node is seen: Full has no blind spot, and None sees no process.")
        @Required
        Coverage coverage,
    @JsonPropertyDescription("What the agent cannot see, and why.") @Required @Size(max = 16)
        List<BlindSpot> blindSpots,
    @JsonPropertyDescription("How many cards the driver lists.")
        @Required
        @JsonProperty(required = true)
        int gpuCount,
    @JsonPropertyDescription("Exclusive, Share or None. Absent while allocations are not known.")
        @Nullable String mode,
    @JsonPropertyDescription("The cards.") @Required @Size(max = MAX_GPUS) List<GpuSummary> gpus,
    @JsonPropertyDescription(
            "The exact count; a process counts once for each GPU. Absent while the agent is blind.")
        @Nullable Integer illegalProcessCount,
    @JsonPropertyDescription("The oldest illegal processes.") @Required @Size(max = MAX_PROCESSES)
        List<IllegalProcess> illegalProcesses,
    @JsonPropertyDescription("The latest findings that are over, newest first.")
        @Required
        @Size(max = MAX_PROCESSES)
        List<IllegalProcess> endedProcesses,
    @JsonPropertyDescription("The worst outcome of each check.") @Size(max = 32)
        @Nullable List<CheckResult> health,
    @JsonPropertyDescription("XIDs from the kernel log, worst and newest first.")
        @Size(max = MAX_XIDS)
        @Nullable List<XidRecord> xids,
    @JsonPropertyDescription(
            "What the agent gets from this node's dcgm-exporter. Absent where none is meant to"
                + " run.")
        @Nullable ExporterScrape exporter,
    @JsonPropertyDescription("What needs a reset, a reboot or a new card, worst first.")
        @Size(max = MAX_FAULTS)
        @Nullable List<GpuFault> faults,
    @JsonPropertyDescription("What the agent must remember across a restart.")
        @Nullable HardwareHistory past,
    @JsonPropertyDescription(
            "Who holds each GPU or MIG instance. While mode is absent, these are the last that were"
                + " known.")
        @Size(max = MAX_HOLDERS)
        @Nullable List<GpuHolder> holders,
    @JsonPropertyDescription("How many processes each exemption rule matches, by the rule's name.")
        @Nullable Map<String, Integer> exemptProcesses,
    @JsonPropertyDescription("pass, fail or unknown, for the node as a whole.")
        @Nullable String overallHealth,
    @JsonPropertyDescription("To whom NVIDIA_VISIBLE_DEVICES alone grants a GPU on this node.")
        @Nullable VisibleDevicesExposure visibleDevices,
    @JsonPropertyDescription("The agent's release. Absent before 0.2.0.")
        @Nullable String agentVersion) {

  public static final int MAX_HOLDERS = 512;

  public static final int MAX_FAULTS = 32;
  public static final int MAX_XIDS = 32;

  public static final int MAX_GPUS = 64;
  public static final int MAX_PROCESSES = 20;

  /**
   * Sums up a node's health. A single check that cannot be made, as when smartctl is missing, does
   * not prevent a pass. A node that is not seen at all never passes.
   */
  public static CheckResult.Result judge(
      Coverage coverage, @Nullable List<CheckResult> checks, @Nullable List<GpuFault> faults) {
    List<CheckResult.Result> results =
        Stream.ofNullable(checks).flatMap(List::stream).map(CheckResult::result).toList();
    boolean hasFaults = faults != null && !faults.isEmpty();
    if (hasFaults || results.contains(CheckResult.Result.FAIL)) {
      return CheckResult.Result.FAIL;
    }
    return results.contains(CheckResult.Result.PASS) && coverage != Coverage.NONE
        ? CheckResult.Result.PASS
        : CheckResult.Result.UNKNOWN;
  }

  /** Returns the failed checks, except those that only repeat what the faults say. */
  public List<CheckResult> failedChecks() {
    Set<String> repeats =
        faults == null || faults.isEmpty()
            ? Set.of()
            : Set.of(HealthSpec.Check.Xid.name(), HealthSpec.Check.Recovery.name());
    return Stream.ofNullable(health)
        .flatMap(List::stream)
        .filter(
            check -> check.result() == CheckResult.Result.FAIL && !repeats.contains(check.check()))
        .toList();
  }

  /** The cards that the driver lists, and those that a fault says it has lost. */
  public Stream<String> cardUuids() {
    return Stream.concat(
            gpus.stream().map(GpuSummary::uuid),
            Stream.ofNullable(faults).flatMap(List::stream).map(GpuFault::gpuUuid))
        .filter(Objects::nonNull);
  }

  /** The incidents that the agent still keeps. An older agent keeps none. */
  public List<Incident> incidents() {
    return past == null ? List.of() : requireNonNullElse(past.incidents(), List.of());
  }

  /** Returns null unless the agent knows the holders now, and is new enough to report them. */
  public @Nullable List<GpuHolder> currentHolders() {
    // The agent leaves the mode out exactly while it does not know the allocations.
    return mode == null ? null : holders;
  }

  public enum Coverage {
    @JsonProperty("Full")
    FULL,
    @JsonProperty("Partial")
    PARTIAL,
    @JsonProperty("None")
    NONE
  }

  public record BlindSpot(
      @JsonPropertyDescription("The input that fails, such as the driver or the kubelet.") @Required
          String source,
      @JsonPropertyDescription("What is wrong with it.") @Required String message) {}

  public record GpuSummary(
      @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.") @Required
          int index,
      @JsonPropertyDescription("The card's UUID.") @Required String uuid,
      @JsonPropertyDescription("The card's model.") String model,
      @JsonPropertyDescription("The version of its driver.") String driverVersion,
      @JsonPropertyDescription("The memory that it has.") long memoryBytes,
      @JsonPropertyDescription("How it is handed out: Exclusive, Share or None.")
          @Nullable String mode,
      @JsonPropertyDescription("The board's serial number, which a vendor asks for.")
          @Nullable String serial,
      @JsonPropertyDescription("The board's part number.") @Nullable String partNumber,
      @JsonPropertyDescription("The version of its firmware, the VBIOS.") @Nullable String vbios,
      @JsonPropertyDescription(
              "Whether the memory on the chip has had so many errors that the card must be"
                  + " replaced. Absent where the driver does not say.")
          @Nullable Boolean sramThresholdExceeded,
      @JsonPropertyDescription(
              "Whether it has GPM, through which the agent measures its activity. Absent where that"
                  + " is not known.")
          @Nullable Boolean gpm) {

    /** The card as an incident describes it. A summary has no PCI address, so the slot is empty. */
    public Incident.Hardware hardware() {
      return new Incident.Hardware(
          uuid,
          index,
          /* slot= */ "",
          requireNonNullElse(model, ""),
          requireNonNullElse(driverVersion, ""),
          serial,
          partNumber,
          vbios);
    }
  }
}
