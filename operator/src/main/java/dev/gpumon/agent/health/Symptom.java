package dev.gpumon.agent.health;

import dev.gpumon.agent.gpu.GpuState;
import dev.gpumon.agent.gpu.Recovery;
import dev.gpumon.agent.gpu.Vitals;
import dev.gpumon.api.XidRecord;
import dev.gpumon.observability.Xid;
import dev.gpumon.observability.Xid.Action;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fault as one piece of evidence shows it.
 *
 * @param what follows the device's name in a sentence
 */
record Symptom(Cause cause, @Nullable Integer code, Action action, String what) {
  static final Symptom MISSING =
      new Symptom(Cause.GpuMissing, null, Action.REPLACE, "has not come back after the reboot");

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
        gpu ? Cause.Xid : Cause.SXid,
        xid.code(),
        action,
        what
            + (action == Action.REPLACE && xid.boots() > 1 ? " in " + xid.boots() + " boots" : ""));
  }

  /** Only for one that {@link Recovery#needsRepair}. */
  static Symptom of(Recovery recovery) {
    return recovery == Recovery.LOST
        ? new Symptom(Cause.GpuLost, null, Action.REBOOT, "is lost to the driver")
        : recovery == Recovery.RESET
            ? new Symptom(Cause.DriverRequest, null, Action.RESET, "needs a reset, the driver says")
            : new Symptom(
                Cause.DriverRequest, null, Action.REBOOT, "needs a reboot, the driver says");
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
              Cause.RowRemapping, null, Action.REPLACE, "could not remap a bad memory row"));
    } else if (vitals.remapPending() > 0) {
      found.add(
          new Symptom(
              Cause.RowRemapping, null, Action.RESET, "has a bad memory row that is still in use"));
    }
    if (vitals.retirementPending() > 0) {
      found.add(
          new Symptom(
              Cause.RetiredPages,
              null,
              Action.RESET,
              "has a bad memory page that is still in use"));
    }
    return found;
  }

  String message(@Nullable Integer index, String pciAddress) {
    String kind = cause == Cause.SXid ? "NVSwitch" : "GPU";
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
