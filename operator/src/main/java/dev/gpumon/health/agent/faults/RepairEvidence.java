package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.health.Xid.Action;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.node.workloads.SourceState;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Decides, from what one poll saw, whether a fault has been repaired. {@link Faults} asks it about
 * each fault that the driver does not report in that poll. The operator uncordons nodes on this
 * decision, so a fault ends only on evidence: never because time passes or a GPU cannot be seen.
 */
final class RepairEvidence {
  private final String bootId;
  private final Path sys;
  private final NodeView view;
  private final boolean settling;
  private final List<GpuState> answering;

  /** {@code settling} says that a boot or maintenance is so recent that GPUs may still appear. */
  RepairEvidence(String bootId, Path sys, NodeView view, boolean settling) {
    this.bootId = bootId;
    this.sys = sys;
    this.view = view;
    this.settling = settling;
    this.answering = view.gpus().stream().filter(GpuState::answered).toList();
  }

  boolean isResolved(ActiveFault active) {
    GpuFault fault = active.fault;
    boolean rebooted = active.isRepairedByReboot(bootId);
    if (fault.hitsEveryGpu()) {
      return isRebootRequestOver(active);
    }
    Optional<GpuState> card = answeringCard(fault);
    if (card.isPresent()) {
      return rebooted || driverReportsRepair(active, card.get());
    }
    if (fault.gpuUuid() == null) {
      // This is an NVSwitch, or a GPU that was never identified.
      return rebooted || (fault.pciAddress().isEmpty() && driverWorks());
    }
    return isReplaced(fault) || (rebooted && isGivenToVirtualMachine(fault));
  }

  /**
   * For an unresolved fault, returns whether the node was rebooted, and its driver shows other GPUs
   * but not this one.
   */
  boolean isMissingAfterReboot(ActiveFault active) {
    String uuid = active.fault.gpuUuid();
    if (uuid == null || !active.isRepairedByReboot(bootId) || settling || answering.isEmpty()) {
      return false;
    }
    return view.gpus().stream().noneMatch(state -> state.gpu().uuid().equals(uuid));
  }

  /**
   * For a resolved fault, returns its GPU if the driver had asked for its recovery, or had lost it,
   * and the GPU has recovered without a reboot. Then it was reset, which repairs its XIDs too.
   */
  Optional<Gpu> gpuThatWasReset(ActiveFault resolved) {
    GpuFault fault = resolved.fault;
    boolean fromDriver =
        FaultCause.DriverRequest.isCauseOf(fault) || FaultCause.GpuLost.isCauseOf(fault);
    if (!fromDriver || resolved.isRepairedByReboot(bootId)) {
      return Optional.empty();
    }
    return answeringCard(fault).filter(card -> !card.recovery().needsRepair()).map(GpuState::gpu);
  }

  private Optional<GpuState> answeringCard(GpuFault fault) {
    return answering.stream().filter(card -> FaultyDevice.of(card.gpu()).has(fault)).findFirst();
  }

  private static boolean driverReportsRepair(ActiveFault active, GpuState card) {
    GpuFault fault = active.fault;
    if (fault.code() != null) {
      // After many XIDs the driver asks for nothing, although the GPU is broken. So that answer
      // ends only an XID that may have had its reset.
      return active.mayHaveBeenReset
          && active.needs(Action.RESET)
          && card.recovery() == Recovery.NONE;
    }
    // A figure that is not known is NaN, which is not equal to zero.
    if (FaultCause.RowRemapping.isCauseOf(fault)) {
      return card.vitals().remapFailed() + card.vitals().remapPending() == 0;
    }
    if (FaultCause.SramThreshold.isCauseOf(fault)) {
      return card.vitals().sramThresholdExceeded() == 0;
    }
    if (FaultCause.RetiredPages.isCauseOf(fault)) {
      return card.vitals().retirementPending() == 0;
    }
    return card.recovery() != Recovery.UNKNOWN && card.recovery() != Recovery.OTHER;
  }

  private boolean isRebootRequestOver(ActiveFault active) {
    if (active.isRepairedByReboot(bootId)) {
      return !answering.isEmpty();
    }
    // As with an XID, a driver that never made the request cannot take it back.
    return (active.wasReportedByDriver || active.mayHaveBeenReset)
        && driverWorks()
        && answering.stream().allMatch(card -> card.recovery() == Recovery.NONE);
  }

  private boolean driverWorks() {
    return !answering.isEmpty() && view.sources().stream().noneMatch(SourceState::driversFault);
  }

  /** For a card that does not answer: another card answers in its slot. */
  private boolean isReplaced(GpuFault fault) {
    return !fault.pciAddress().isEmpty()
        && answering.stream().anyMatch(card -> card.gpu().pciAddress().equals(fault.pciAddress()));
  }

  private boolean isGivenToVirtualMachine(GpuFault fault) {
    return Sysfs.isVfios(sys.resolve("bus/pci/devices").resolve(fault.pciAddress()));
  }
}
