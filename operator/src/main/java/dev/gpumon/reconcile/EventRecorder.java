package dev.gpumon.reconcile;

import io.fabric8.kubernetes.api.model.ObjectReference;

/** Raises Kubernetes Events for the parts. {@link Events} is the real one. */
public interface EventRecorder {
  /** How an attempt ended that does not have to be repeated. */
  enum Attempt {
    CREATED,
    EXISTED,
    /** The Event can never be written, for example because its namespace is gone. */
    REFUSED
  }

  /** Logs an Event and queues it. It is sent in the background, until the server takes it. */
  void raise(ObjectReference subject, EventReason reason, String message);

  /** Like {@link #raise}, for a warning with the reason and message of the condition Stalled. */
  void raiseStall(ObjectReference subject, String reason, String message);

  /** Writes an Event now, unless one with this key exists. Throws if a retry may succeed. */
  Attempt raiseOnce(ObjectReference subject, String key, EventReason reason, String message);
}
