package dev.gpumon.health.agent.faults;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What can cause a fault, with the check that such a fault belongs to. Disabling that check removes
 * the fault. The constants are spelt as the node's report stores them.
 */
public enum FaultCause {
  Xid(Check.Xid),
  SXid(Check.Xid),
  DriverRequest(Check.Recovery),
  RebootRequest(Check.Recovery),
  GpuLost(Check.Recovery),
  GpuMissing(Check.Recovery),
  RowRemapping(Check.RowRemapping),
  RetiredPages(Check.RetiredPages),
  SramThreshold(Check.Ecc),
  RepeatOffender(Check.Recovery);

  private final Check check;

  FaultCause(Check check) {
    this.check = check;
  }

  public boolean isCauseOf(GpuFault fault) {
    return name().equals(fault.cause());
  }

  public static boolean belongsTo(GpuFault fault, Set<Check> checks) {
    return Stream.of(values())
        .anyMatch(cause -> cause.isCauseOf(fault) && checks.contains(cause.check));
  }
}
