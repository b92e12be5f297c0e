package dev.gpumon.health.agent.faults;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import java.util.Set;
import java.util.stream.Stream;

/** What can make a fault, and the check that speaks of it. Spelt as the report has them. */
public enum FaultCause {
  Xid(Check.Xid),
  SXid(Check.Xid),
  DriverRequest(Check.Recovery),
  GpuLost(Check.Recovery),
  GpuMissing(Check.Recovery),
  RowRemapping(Check.RowRemapping),
  RetiredPages(Check.RetiredPages);

  private final Check check;

  FaultCause(Check check) {
    this.check = check;
  }

  boolean of(GpuFault fault) {
    return name().equals(fault.cause());
  }

  /** Whether one of these checks speaks of the fault. */
  public static boolean isUnder(Set<Check> checks, GpuFault fault) {
    return Stream.of(values()).anyMatch(cause -> cause.of(fault) && checks.contains(cause.check));
  }
}
