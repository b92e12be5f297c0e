package dev.gpumon.health.cards;

import dev.gpumon.api.card.MemoryCounters;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of the criteria by which NVIDIA takes a card back. Its own Field Diagnostic has the last
 * word.
 *
 * @param met null where the driver gave no such figure
 */
public record ReturnCriterion(String criterion, @Nullable Boolean met) {

  /** DCGM's limit. */
  private static final long MAX_RETIRED_PAGES = 63;

  public static List<ReturnCriterion> of(MemoryCounters memory) {
    return List.of(
        new ReturnCriterion(
            "A bad memory row could not be remapped", reaches(memory.remapFailed(), 1)),
        new ReturnCriterion(
            "The SRAM error threshold is exceeded", reaches(memory.sramThresholdExceeded(), 1)),
        new ReturnCriterion(
            MAX_RETIRED_PAGES + " or more pages are retired (before Ampere)",
            reaches(memory.retiredPages(), MAX_RETIRED_PAGES)));
  }

  private static @Nullable Boolean reaches(@Nullable Long figure, long limit) {
    return figure == null ? null : figure >= limit;
  }

  public String answer() {
    if (met == null) {
      return "not reported";
    }
    return met ? "met" : "not met";
  }
}
