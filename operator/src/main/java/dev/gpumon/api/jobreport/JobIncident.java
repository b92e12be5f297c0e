package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Something that hit one of a job's pods at a known time. */
public record JobIncident(
    @JsonPropertyDescription("When it happened.") Instant time,
    @JsonPropertyDescription("Xid, Fault or OutOfMemory.") String kind,
    @JsonPropertyDescription("The pod's name.") String pod,
    @JsonPropertyDescription("The pod's node.") String node,
    @JsonPropertyDescription("The number of the XID.") @Nullable Integer code,
    @JsonPropertyDescription("The card's number on its node.") @Nullable Integer gpu,
    @JsonPropertyDescription("For a fault, what its node's report says.")
        @Nullable String message) {

  /** An XID that ends a process, and needs no repair. */
  public static final String XID = "Xid";

  public static final String FAULT = "Fault";
  public static final String OUT_OF_MEMORY = "OutOfMemory";

  private static final int MAX_OF_A_KIND = 4;

  /** Keeps the latest few of each kind, oldest first. A repeat replaces the earlier one. */
  public static List<JobIncident> latest(Stream<JobIncident> all) {
    List<JobIncident> kept = new ArrayList<>();
    Comparator<JobIncident> order =
        Comparator.comparing(JobIncident::time).thenComparing(JobIncident::pod);
    for (JobIncident each : all.sorted(order.reversed()).toList()) {
      if (kept.stream().noneMatch(each::repeats)
          && kept.stream().filter(other -> other.kind.equals(each.kind)).count() < MAX_OF_A_KIND) {
        kept.add(0, each);
      }
    }
    return List.copyOf(kept);
  }

  private boolean repeats(JobIncident other) {
    return equals(
        new JobIncident(
            time, other.kind, other.pod, other.node, other.code, other.gpu, other.message));
  }

  /** Whether it came from a GPU. That earns even a short job a report. */
  public boolean ofGpu() {
    return !kind.equals(OUT_OF_MEMORY);
  }
}
