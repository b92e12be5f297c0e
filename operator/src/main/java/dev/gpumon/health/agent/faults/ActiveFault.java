package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.health.Xid.Action;

/** A fault that has not ended, with what {@link Faults} knows about it beyond the report. */
final class ActiveFault {
  GpuFault fault;

  /** The number of its last record in the kernel log, if this agent has read one. */
  long sequence = Long.MAX_VALUE;

  /** Whether the GPU may have been reset since the fault, at a time when no agent watched it. */
  boolean mayHaveBeenReset;

  /** For the node's request for a reboot: whether the driver has made it, and not only its log. */
  boolean wasReportedByDriver;

  ActiveFault(GpuFault fault) {
    this.fault = fault;
  }

  boolean needs(Action action) {
    return fault.action().equals(action.id());
  }

  /** A reboot repairs every fault, except one that needs a new card. */
  boolean isRepairedByReboot(String currentBootId) {
    return !fault.bootId().equals(currentBootId) && !needs(Action.REPLACE);
  }
}
