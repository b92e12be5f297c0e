package dev.gpumon.node.gpu;

import org.jspecify.annotations.Nullable;

/**
 * What a vendor asks for when a card is sent back, and what the card can measure. Each part is null
 * where the driver has not said.
 *
 * @param gpm whether it has GPU Performance Monitoring, as Hopper and newer do
 */
public record Board(
    @Nullable String serial,
    @Nullable String partNumber,
    @Nullable String vbios,
    @Nullable Boolean gpm) {
  public static final Board UNKNOWN = new Board(null, null, null, null);
}
