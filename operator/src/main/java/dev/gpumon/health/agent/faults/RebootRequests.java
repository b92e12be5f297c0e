package dev.gpumon.health.agent.faults;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.health.Xid.Action;
import dev.gpumon.health.agent.kernel.XidLine;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/**
 * Recognizes a request for a reboot that is about the node and not about a card. After some errors
 * of one GPU the driver makes it on every GPU, both as XID 154 and as its recovery action. Most of
 * those cards are healthy, so {@link Faults} joins their requests into one fault.
 */
public final class RebootRequests {
  private RebootRequests() {}

  /** Returns the cards' requests if every card that answers has made one, and else none. */
  static List<ActiveFault> ofAllCards(
      Collection<ActiveFault> faults, NodeView view, String bootId) {
    List<ActiveFault> ofThisBoot =
        faults.stream().filter(active -> active.fault.bootId().equals(bootId)).toList();
    List<ActiveFault> requests =
        ofThisBoot.stream().filter(active -> isRequest(active.fault)).toList();
    boolean alreadyJoined = ofThisBoot.stream().anyMatch(active -> active.fault.hitsEveryGpu());
    boolean allAsk =
        view.gpus().stream()
            .filter(GpuState::answered)
            .map(state -> FaultyDevice.of(state.gpu()))
            .allMatch(card -> requests.stream().anyMatch(request -> card.has(request.fault)));
    long cardsThatAsk = requests.stream().map(each -> each.fault.pciAddress()).distinct().count();
    return alreadyJoined || (allAsk && cardsThatAsk > 1) ? requests : List.of();
  }

  /** Whether it is one card's request for a reboot. */
  public static boolean isRequest(GpuFault fault) {
    boolean logged =
        FaultCause.Xid.isCauseOf(fault) && Objects.equals(fault.code(), XidLine.RECOVERY_CHANGED);
    return Action.of(fault.action()) == Action.REBOOT
        && (logged || FaultCause.DriverRequest.isCauseOf(fault));
  }
}
