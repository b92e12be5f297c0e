package dev.gpumon.ledger;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A GPU node as the operator knows it, also for some time after it has left the cluster. The ledger
 * takes the fleet's capacity from these, and checks the nodes' accounts against them.
 *
 * @param model the model of its cards, until an account of its agent says
 * @param pool empty for none
 * @param gpus how many cards it has, until an account of its agent says
 * @param reporting whether its agent is Ready, and so has counted time that it has yet to write
 * @param gone when the operator first found it missing
 */
public record GpuNode(
    String uid,
    String model,
    String pool,
    int gpus,
    Instant created,
    Instant lastSeen,
    boolean reporting,
    @Nullable Instant gone) {
  public static final String UNKNOWN_MODEL = "(unknown)";

  /** A node that is in the cluster now, and in no pool. */
  public GpuNode(
      String uid, String model, int gpus, Instant created, Instant lastSeen, boolean reporting) {
    this(uid, model, "", gpus, created, lastSeen, reporting, /* gone= */ null);
  }

  public GpuNode inPool(String name) {
    return new GpuNode(uid, model, name, gpus, created, lastSeen, reporting, gone);
  }

  /** Marks the node as gone at this time, unless it was gone already. */
  public GpuNode missingAt(Instant time) {
    return gone != null
        ? this
        : new GpuNode(uid, model, pool, gpus, created, lastSeen, /* reporting= */ false, time);
  }
}
