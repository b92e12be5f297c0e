package dev.gpumon.health.agent.incidents;

import dev.gpumon.api.card.Incident;
import dev.gpumon.api.monitoring.HealthSpec.Link;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.base.Text;
import dev.gpumon.health.Xid;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.health.agent.faults.RebootRequests;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A fault or a failed check of a link, as one poll finds it. {@link IncidentLog} joins those that
 * belong together.
 *
 * @param uuid null for a switch, a port and the whole node
 * @param fault null for a link
 */
record Trouble(
    @Nullable String uuid,
    @Nullable Integer index,
    String slot,
    Instant since,
    Incident.Symptom symptom,
    @Nullable GpuFault fault) {

  static Trouble of(GpuFault fault, @Nullable String line) {
    var symptom =
        new Incident.Symptom(
            fault.id(),
            Faults.key(fault),
            fault.cause(),
            fault.code(),
            fault.action(),
            Text.firstSentence(fault.message()),
            line);
    return new Trouble(
        fault.gpuUuid(),
        fault.gpuIndex(),
        fault.pciAddress(),
        Instant.parse(fault.firstSeen()),
        symptom,
        fault);
  }

  /** A fabric fails for all cards at once, so that is the node's, as a port is. */
  static Trouble of(Link link, CheckOutcome outcome, NodeView view) {
    Optional<Gpu> card =
        view.gpus().stream()
            .map(GpuState::gpu)
            .filter(gpu -> link != Link.Fabric && outcome.target().equals("GPU " + gpu.index()))
            .findFirst();
    String slot = card.map(Gpu::pciAddress).orElse(link == Link.InfiniBand ? outcome.target() : "");
    var symptom =
        new Incident.Symptom(
            "",
            link + "@" + card.map(Gpu::uuid).orElse(slot),
            link.name(),
            /* code= */ null,
            /* action= */ null,
            Text.printable(link + ": " + outcome.describe() + ".", 300),
            /* line= */ null);
    return new Trouble(
        card.map(Gpu::uuid).orElse(null),
        card.map(Gpu::index).orElse(null),
        slot,
        view.time(),
        symptom,
        /* fault= */ null);
  }

  /** After one card's error the driver may ask for a reboot on every card, the healthy ones too. */
  boolean onlyAsksForReboot() {
    return fault != null && (fault.hitsEveryGpu() || RebootRequests.isRequest(fault));
  }

  boolean isListedIn(Incident incident) {
    return fault != null
        && incident.symptoms().stream().anyMatch(each -> each.faultId().equals(fault.id()));
  }

  /** Whether it is more of an incident that has not ended. One that names no device joins any. */
  boolean continues(Incident incident) {
    if (fault == null || incident.link().isPresent()) {
      return incident.first().key().equals(symptom.key());
    }

    Incident.Hardware failed = incident.hardware();
    boolean sameDevice = uuid == null ? failed.slot().equals(slot) : uuid.equals(failed.uuid());
    boolean outlastsReboot =
        fault.code() == null && Xid.Action.of(fault.action()) == Xid.Action.REPLACE;
    if (incident.bootId().equals(fault.bootId())) {
      return sameDevice || (uuid == null && slot.isEmpty());
    }
    return sameDevice && outlastsReboot;
  }
}
