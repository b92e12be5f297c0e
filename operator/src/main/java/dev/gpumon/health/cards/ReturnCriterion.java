package dev.gpumon.health.cards;

import dev.gpumon.api.card.MemoryCounters;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of the criteria by which NVIDIA takes a card back. Its own Field Diagnostic makes the final
 * decision.
 *
 * @param met null where the driver gave no such figure
 */
public record ReturnCriterion(String criterion, @Nullable Boolean met) {

  /** DCGM's limit. */
  private static final long MAX_RETIRED_PAGES = 63;

  public static List<ReturnCriterion> of(MemoryCounters memory) {
    return List.of(
        new ReturnCriterion(
            "Memory row that could not be remapped", reaches(memory.remapFailed(), 1)),
        new ReturnCriterion(
            "SRAM past its error threshold", reaches(memory.sramThresholdExceeded(), 1)),
        new ReturnCriterion(
            MAX_RETIRED_PAGES + " or more retired pages (before Ampere)",
            reaches(memory.retiredPages(), MAX_RETIRED_PAGES)));
  }

  private static @Nullable Boolean reaches(@Nullable Long figure, long limit) {
    return figure == null ? null : figure >= limit;
  }

  public String answer() {
    if (met == null) {
      return "not reported";
    }
    return met ? "yes" : "no";
  }
}
