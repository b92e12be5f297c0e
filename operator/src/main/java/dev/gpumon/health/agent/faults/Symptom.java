package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.health.Xid;
import dev.gpumon.health.Xid.Action;
import dev.gpumon.health.agent.kernel.XidLine;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Vitals;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fault as one piece of evidence shows it.
 *
 * @param what follows the device's name in a sentence
 */
record Symptom(FaultCause cause, @Nullable Integer code, Action action, String what) {
  static final Symptom MISSING =
      new Symptom(
          FaultCause.GpuMissing, null, Action.REPLACE, "has not come back after the reboot");

  static Symptom of(XidRecord xid) {
    boolean gpu = xid.kind().equals("Xid");
    String what =
        !gpu
            ? "reported the fatal SXid " + xid.code()
            : xid.code() == XidLine.FALLEN_OFF
                ? "fell off the bus (XID 79)"
                : "reported XID " + xid.code() + " (" + Xid.of(xid.code()).meaning() + ")";
    Action action = Action.of(xid.action());
    return new Symptom(
        gpu ? FaultCause.Xid : FaultCause.SXid,
        xid.code(),
        action,
        what
            + (action == Action.REPLACE && xid.boots() > 1 ? " in " + xid.boots() + " boots" : ""));
  }

  /** Only for one that {@link Recovery#needsRepair}. */
  static Symptom of(Recovery recovery) {
    return recovery == Recovery.LOST
        ? new Symptom(FaultCause.GpuLost, null, Action.REBOOT, "is lost to the driver")
        : recovery == Recovery.RESET
            ? new Symptom(
                FaultCause.DriverRequest, null, Action.RESET, "needs a reset, the driver says")
            : new Symptom(
                FaultCause.DriverRequest, null, Action.REBOOT, "needs a reboot, the driver says");
  }

  /** What the driver says of this GPU now. */
  static List<Symptom> of(GpuState state) {
    List<Symptom> found = new ArrayList<>(0);
    Vitals vitals = state.vitals();
    if (state.recovery().needsRepair()) {
      found.add(of(state.recovery()));
    }
    if (vitals.remapFailed() > 0) {
      found.add(
          new Symptom(
              FaultCause.RowRemapping, null, Action.REPLACE, "could not remap a bad memory row"));
    } else if (vitals.remapPending() > 0) {
      found.add(
          new Symptom(
              FaultCause.RowRemapping,
              null,
              Action.RESET,
              "has a bad memory row that is still in use"));
    }
    if (vitals.retirementPending() > 0) {
      found.add(
          new Symptom(
              FaultCause.RetiredPages,
              null,
              Action.RESET,
              "has a bad memory page that is still in use"));
    }
    return found;
  }

  String message(@Nullable Integer index, String pciAddress) {
    String kind = cause == FaultCause.SXid ? "NVSwitch" : "GPU";
    String device =
        index != null
            ? "GPU " + index
            : pciAddress.isEmpty() ? "A GPU" : "The " + kind + " at " + pciAddress;
    return device
        + " "
        + what
        + ". "
        + (action == Action.REBOOT
            ? "Reboot the node"
            : (action == Action.RESET ? "Reset the " : "Replace the ") + kind)
        + ".";
  }
}
