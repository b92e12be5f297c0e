package dev.gpumon.api.card;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.base.kube.Timestamps;
import io.fabric8.generator.annotation.Size;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One time that a card, a link, a switch or a node failed, with all the symptoms that followed. The
 * agent keeps it in its report until the operator has stored its end in a GpuCard.
 */
public record Incident(
    @JsonPropertyDescription("Tells it from the node's other incidents.") String id,
    @JsonPropertyDescription("The node in which it happened.") String node,
    @JsonPropertyDescription("When it began.") String start,
    @JsonPropertyDescription("The last boot of the node in which it got a symptom.") String bootId,
    @JsonPropertyDescription("What failed.") Hardware hardware,
    @JsonPropertyDescription("What was seen, the first symptom first.") @Size(max = MAX_SYMPTOMS)
        List<Symptom> symptoms,
    @JsonPropertyDescription("How many workloads were on the GPU.") int jobsHit,
    @JsonPropertyDescription("The GPU time that it has cost.") Loss loss,
    @JsonPropertyDescription("The card's memory counters. Absent where none was read.")
        @Nullable MemoryCounters memory,
    @JsonPropertyDescription("Absent while it lasts.") @Nullable End end) {

  public static final int MAX_SYMPTOMS = 8;

  public record Hardware(
      @JsonPropertyDescription("The card's UUID. Absent for a switch, a port and the whole node.")
          @Nullable String uuid,
      @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.")
          @Nullable Integer index,
      @JsonPropertyDescription("Its PCI address, or a port's name. Empty for the whole node.")
          String slot,
      @JsonPropertyDescription("The model of the card, or of the node's cards.") String model,
      @JsonPropertyDescription("The version of the driver.") String driverVersion,
      @JsonPropertyDescription("The board's serial number.") @Nullable String serial,
      @JsonPropertyDescription("The board's part number.") @Nullable String partNumber,
      @JsonPropertyDescription("The version of its firmware, the VBIOS.") @Nullable String vbios) {}

  public record Symptom(
      @JsonPropertyDescription("The id of its fault. Empty for a link.") String faultId,
      @JsonPropertyDescription(
              "Its cause, code and device, which stay the same when it comes back.")
          String key,
      @JsonPropertyDescription("A fault's cause, or the name of a link's check.") String cause,
      @JsonPropertyDescription("Of the XID or SXid.") @Nullable Integer code,
      @JsonPropertyDescription("Reset, Reboot or Replace. Absent for a link.")
          @Nullable String action,
      @JsonPropertyDescription("What happened.") String message,
      @JsonPropertyDescription("The driver's line in the kernel log, without the process.")
          @Nullable String line) {}

  /** It changes only when the number of GPUs does, so that time alone causes no write. */
  public record Loss(
      @JsonPropertyDescription("The broken GPUs, and the free ones behind the node's cordon.")
          int gpus,
      @JsonPropertyDescription("Since when it has been that many.") String since,
      @JsonPropertyDescription("The GPU seconds that were lost before that.") long earlierSeconds) {

    public long secondsUntil(Instant time) {
      return earlierSeconds
          + gpus * Math.max(0, Duration.between(Instant.parse(since), time).toSeconds());
    }

    public Loss changedTo(int count, Instant now) {
      return count == gpus ? this : new Loss(count, Timestamps.format(now), secondsUntil(now));
    }
  }

  public record End(
      @JsonPropertyDescription("When it ended.") String time,
      @JsonPropertyDescription(
              "Cleared, Reboot, Replaced, Recovered, or Gone if its Node or card left unseen.")
          String how,
      @JsonPropertyDescription("Who ran gpumon clear.") @Nullable String by,
      @JsonPropertyDescription("What that person wrote.") @Nullable String note,
      @JsonPropertyDescription(
              "The number of the last XID in that boot's kernel log by then, or -1.")
          long lastRecord) {

    public static final String CLEARED = "Cleared";
    public static final String GONE = "Gone";

    public static End of(Instant time, String how, long lastRecord) {
      return new End(Timestamps.format(time), how, /* by= */ null, /* note= */ null, lastRecord);
    }
  }

  public Instant started() {
    return Instant.parse(start);
  }

  /** Its end, or {@code now} while it lasts. */
  public Instant until(Instant now) {
    return end == null ? now : Instant.parse(end.time());
  }

  /**
   * Whether its own agent has seen it end. The operator's guess gives way if that agent returns.
   */
  public boolean settled() {
    return end != null && !end.how().equals(End.GONE);
  }

  public Symptom first() {
    return symptoms.get(0);
  }

  /** The name of its check if it is a bad link, which slows work down and does not end it. */
  public Optional<String> link() {
    return first().action() == null ? Optional.of(first().cause()) : Optional.empty();
  }

  public double hoursLost(Instant now) {
    return loss.secondsUntil(until(now)) / 3600.0;
  }

  public Incident withEnd(@Nullable End other) {
    return new Incident(id, node, start, bootId, hardware, symptoms, jobsHit, loss, memory, other);
  }

  /** Whether its times can be read. A broken node may have written it. */
  public boolean wellFormed() {
    return !symptoms.isEmpty()
        && loss.gpus() >= 0
        && Stream.of(start, loss.since(), end == null ? start : end.time())
            .allMatch(time -> Timestamps.parse(time).isPresent());
  }
}
