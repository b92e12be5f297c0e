package dev.gpumon.api.card;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/** What a vendor asks about a card's memory. Each figure is absent where the driver gave none. */
public record MemoryCounters(
    @JsonPropertyDescription("Uncorrectable errors since the driver was loaded.")
        @Nullable Long uncorrectableErrors,
    @JsonPropertyDescription("Rows replaced by spares after correctable errors.")
        @Nullable Long rowsRemappedCorrectable,
    @JsonPropertyDescription("Rows replaced by spares after uncorrectable errors.")
        @Nullable Long rowsRemappedUncorrectable,
    @JsonPropertyDescription("Pages given up, before Ampere.") @Nullable Long retiredPages,
    @JsonPropertyDescription("1 if a bad row could not be remapped, else 0.")
        @Nullable Long remapFailed,
    @JsonPropertyDescription("1 if the memory on the chip has had too many errors, else 0.")
        @Nullable Long sramThresholdExceeded) {

  public static final MemoryCounters UNKNOWN =
      new MemoryCounters(null, null, null, null, null, null);

  /** The higher of each figure, since a reboot sets some of them back to zero. */
  public MemoryCounters max(@Nullable MemoryCounters other) {
    return other == null
        ? this
        : new MemoryCounters(
            ObjectUtils.max(uncorrectableErrors, other.uncorrectableErrors),
            ObjectUtils.max(rowsRemappedCorrectable, other.rowsRemappedCorrectable),
            ObjectUtils.max(rowsRemappedUncorrectable, other.rowsRemappedUncorrectable),
            ObjectUtils.max(retiredPages, other.retiredPages),
            ObjectUtils.max(remapFailed, other.remapFailed),
            ObjectUtils.max(sramThresholdExceeded, other.sramThresholdExceeded));
  }
}
