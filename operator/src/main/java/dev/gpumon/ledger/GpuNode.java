package dev.gpumon.ledger;

import java.time.Instant;

/**
 * A GPU node, as the operator has known it.
 *
 * @param gpus how many cards it is taken to have, until its agent's account says; the same goes for
 *     the model
 * @param reporting whether its agent is Ready, and so has time counted that it has yet to hand in
 */
public record GpuNode(
    String uid, String model, int gpus, Instant created, Instant lastSeen, boolean reporting) {

  public static final String UNKNOWN_MODEL = "(unknown)";
}
