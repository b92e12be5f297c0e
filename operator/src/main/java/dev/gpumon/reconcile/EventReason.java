package dev.gpumon.reconcile;

/**
 * The reasons of the operator's Events, spelled as users see them. The one exception is the Event
 * for a stall, which repeats the reason of the condition Stalled.
 */
public enum EventReason {
  Created(Type.Normal),
  Updated(Type.Normal),
  Deleted(Type.Normal),
  DriftRepaired(Type.Normal),
  ExporterPatched(Type.Normal),
  ExporterRestored(Type.Normal),
  ExporterReleased(Type.Normal),
  DeletionBlocked(Type.Warning),
  ConfigMapLeftBehind(Type.Warning),
  IllegalGpuProcess(Type.Warning),
  GpuIntruder(Type.Warning),
  TooManyFindings(Type.Warning),
  GpuIdle(Type.Warning),
  GpuStalled(Type.Warning),
  GpuXid(Type.Warning),
  GpuFault(Type.Warning),
  TooManyFaults(Type.Warning),
  GpuFaultCleared(Type.Normal),
  GpuNodeCordoned(Type.Warning),
  GpuNodeHandedOver(Type.Warning),
  GpuNodeUncordoned(Type.Normal);

  /** The field {@code type} of an Event. */
  enum Type {
    Normal,
    Warning
  }

  private final Type type;

  EventReason(Type type) {
    this.type = type;
  }

  Type type() {
    return type;
  }
}
