package dev.gpumon.ledger;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A GPU node, as the operator has known it.
 *
 * @param gpus how many cards it is taken to have, until its agent's account says; the same goes for
 *     the model
 * @param reporting whether its agent is Ready, and so has time counted that it has yet to hand in
 * @param gone when the operator first found it missing
 */
public record GpuNode(
    String uid,
    String model,
    int gpus,
    Instant created,
    Instant lastSeen,
    boolean reporting,
    @Nullable Instant gone) {
  public static final String UNKNOWN_MODEL = "(unknown)";

  /** One that is in the cluster. */
  public GpuNode(
      String uid, String model, int gpus, Instant created, Instant lastSeen, boolean reporting) {
    this(uid, model, gpus, created, lastSeen, reporting, null);
  }

  public GpuNode missingAt(Instant time) {
    return gone != null ? this : new GpuNode(uid, model, gpus, created, lastSeen, false, time);
  }
}
