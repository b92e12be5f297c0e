package dev.gpumon.reconcile;

import java.util.List;

/**
 * How far one {@link Part} has come with its share of a deletion.
 *
 * @param warnings the Events to raise: at once if the deletion is blocked, and otherwise only if it
 *     ends with this pass
 */
public record Cleanup(State state, List<Warning> warnings) {
  public static final Cleanup DONE = new Cleanup(State.DONE, List.of());
  public static final Cleanup WAITING = new Cleanup(State.WAITING, List.of());
  public static final Cleanup BUSY = new Cleanup(State.BUSY, List.of());

  public enum State {
    DONE,

    /** It would like more time. It gets that only until the deletion is Timings.unmountWait old. */
    WAITING,

    /** It needs another pass, however long the deletion has taken. */
    BUSY,

    /** A write has failed, and the deletion must not end before it succeeds. */
    BLOCKED
  }

  /** An Event on the GpuMonitoring. */
  public record Warning(EventReason reason, String message) {}

  public static Cleanup blocked(String cause) {
    return new Cleanup(State.BLOCKED, List.of(new Warning(EventReason.DeletionBlocked, cause)));
  }
}
