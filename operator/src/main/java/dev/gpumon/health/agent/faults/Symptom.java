package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.health.Xid;
import dev.gpumon.health.Xid.Action;
import dev.gpumon.health.agent.kernel.XidLine;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An observation that raises a fault in {@link Faults}: an XID, a request of the driver, or bad
 * memory. A new kind of fault needs a {@link FaultCause}, a symptom here, and a rule for its end in
 * {@link RepairEvidence}.
 *
 * @param code the number of the XID or SXid; null for any other cause
 * @param description continues a sentence that starts with the name of the device
 */
record Symptom(FaultCause cause, @Nullable Integer code, Action action, String description) {
  static final Symptom MISSING =
      of(FaultCause.GpuMissing, Action.REPLACE, "has not come back after the reboot");

  static final Symptom NODE_REBOOT =
      of(FaultCause.RebootRequest, Action.REBOOT, "needs a reboot, the driver says");

  private static final Symptom LOST =
      of(FaultCause.GpuLost, Action.REBOOT, "is lost to the driver");
  private static final Symptom RESET_REQUESTED =
      of(FaultCause.DriverRequest, Action.RESET, "needs a reset, the driver says");
  private static final Symptom REBOOT_REQUESTED =
      of(FaultCause.DriverRequest, Action.REBOOT, "needs a reboot, the driver says");
  private static final Symptom REMAP_FAILED =
      of(FaultCause.RowRemapping, Action.REPLACE, "could not remap a bad memory row");
  private static final Symptom REMAP_PENDING =
      of(FaultCause.RowRemapping, Action.RESET, "has a bad memory row that is still in use");
  private static final Symptom RETIREMENT_PENDING =
      of(FaultCause.RetiredPages, Action.RESET, "has a bad memory page that is still in use");
  private static final Symptom SRAM_WORN =
      of(FaultCause.SramThreshold, Action.REPLACE, "has had too many errors in its SRAM");

  private static Symptom of(FaultCause cause, Action action, String description) {
    return new Symptom(cause, null, action, description);
  }

  static Symptom ofXid(XidRecord xid) {
    FaultCause cause = xid.kind().equals(Xid.GPU_KIND) ? FaultCause.Xid : FaultCause.SXid;
    Action action = Action.of(xid.action());
    String boots =
        action == Action.REPLACE && xid.boots() > 1 ? " in " + xid.boots() + " boots" : "";
    return new Symptom(cause, xid.code(), action, describe(cause, xid.code()) + boots);
  }

  private static String describe(FaultCause cause, int code) {
    if (cause == FaultCause.SXid) {
      return "reported the fatal SXid " + code;
    }
    if (code == XidLine.FALLEN_OFF_BUS) {
      return "fell off the bus (XID 79)";
    }
    return "reported XID " + code + " (" + Xid.of(code).meaning() + ")";
  }

  /** Call this only if {@link Recovery#needsRepair} is true. */
  static Symptom ofRecovery(Recovery recovery) {
    return switch (recovery) {
      case LOST -> LOST;
      case RESET -> RESET_REQUESTED;
      default -> REBOOT_REQUESTED;
    };
  }

  /** Returns the symptoms that the driver reports for this GPU now. */
  static List<Symptom> ofGpu(GpuState state) {
    List<Symptom> symptoms = new ArrayList<>();
    if (state.recovery().needsRepair()) {
      symptoms.add(ofRecovery(state.recovery()));
    }
    if (state.vitals().remapFailed() > 0) {
      symptoms.add(REMAP_FAILED);
    } else if (state.vitals().remapPending() > 0) {
      symptoms.add(REMAP_PENDING);
    }
    if (state.vitals().retirementPending() > 0) {
      symptoms.add(RETIREMENT_PENDING);
    }
    if (state.vitals().sramThresholdExceeded() > 0) {
      symptoms.add(SRAM_WORN);
    }
    return symptoms;
  }

  /** Returns the fault's message: what happened to which device, and what to do. */
  String message(FaultyDevice device) {
    return nameOf(device) + " " + description + ". " + advice() + ".";
  }

  private String nameOf(FaultyDevice device) {
    if (cause == FaultCause.RebootRequest) {
      return "Every GPU";
    }
    if (device.index() != null) {
      return "GPU " + device.index();
    }
    if (device.pciAddress().isEmpty()) {
      return "A GPU";
    }
    return "The " + deviceKind() + " at " + device.pciAddress();
  }

  private String advice() {
    return switch (action) {
      case REBOOT -> "Reboot the node";
      case RESET -> "Reset the " + deviceKind();
      default -> "Replace the " + deviceKind();
    };
  }

  private String deviceKind() {
    return cause == FaultCause.SXid ? "NVSwitch" : "GPU";
  }
}
