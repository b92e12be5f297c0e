package dev.gpumon.illegal.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.Events;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * An Event about a finding or a fault that should exist. Events on the GpuMonitoring and on Nodes
 * are in the namespace default, which many people may read, so those name no process, user or pod.
 *
 * @param key stays the same for as long as the cause lasts
 * @param since when the cause began, by the node's clock
 */
record PendingEvent(
    String key, String since, ObjectReference subject, EventReason reason, String message) {

  /** Returns the Event on the finding's pod, or on the GpuMonitoring if it has no pod. */
  static PendingEvent forFinding(String node, IllegalProcess finding, ObjectReference resource) {
    String pod = finding.pod();
    String detail = pod == null ? outsideAnyPod(node, finding) : finding.sentenceForItsOwner();
    return new PendingEvent(
        node + "/" + finding.id() + "/" + finding.firstSeen(),
        finding.firstSeen(),
        pod == null ? resource : Events.aboutPod(finding.namespace(), pod, finding.podUid()),
        EventReason.IllegalGpuProcess,
        finding.reason() + " on node " + node + ": " + detail);
  }

  private static String outsideAnyPod(String node, IllegalProcess finding) {
    return "A process (PID "
        + finding.pid()
        + ") outside any running pod uses GPU "
        + finding.gpuIndex()
        + " with no grant. For its name and owner, run: gpumon ps --node "
        + node;
  }

  /** Returns an Event on each pod whose GPU has an intruder, about the oldest intruder. */
  static Stream<PendingEvent> forHolders(String node, NodeStatus report) {
    return Stream.ofNullable(report.currentHolders())
        .flatMap(List::stream)
        .filter(holder -> holder.pod() != null)
        .flatMap(
            holder ->
                report.illegalProcesses().stream()
                    .filter(
                        finding ->
                            holder.hosts(finding)
                                && !Objects.equals(finding.podUid(), holder.podUid()))
                    .limit(1)
                    .map(finding -> forHolder(node, holder, finding)));
  }

  private static PendingEvent forHolder(String node, GpuHolder holder, IllegalProcess finding) {
    String intruder =
        Objects.equals(finding.namespace(), holder.namespace())
            ? finding.owner()
            : "a process from outside this namespace";
    return new PendingEvent(
        node + "/" + holder.key() + "/" + finding.id(),
        finding.firstSeen(),
        Events.aboutPod(holder.namespace(), requireNonNull(holder.pod()), holder.podUid()),
        EventReason.GpuIntruder,
        "GPU "
            + holder.gpuIndex()
            + " of node "
            + node
            + " was granted to this pod, but "
            + intruder
            + " is using it too, with no grant. That takes memory and time from this pod. Tell the"
            + " cluster's administrator.");
  }

  /** Returns an Event on the Node, and one on each pod that the fault hit. */
  static Stream<PendingEvent> forFault(String node, GpuFault fault) {
    String key = node + "/" + fault.id();
    var onNode =
        new PendingEvent(
            key,
            fault.firstSeen(),
            Events.aboutNode(node),
            EventReason.GpuFault,
            fault.message() + hitPodCount(fault));
    String toPods =
        "This pod's GPU on node "
            + node
            + " is broken, so its work may have failed. For the administrator: "
            + fault.message();
    Stream<PendingEvent> onPods =
        fault.hitPods().stream()
            .map(
                pod ->
                    new PendingEvent(
                        key + "/" + pod.uid(),
                        fault.firstSeen(),
                        Events.aboutPod(pod.namespace(), pod.name(), pod.uid()),
                        EventReason.GpuFault,
                        toPods));
    return Stream.concat(Stream.of(onNode), onPods);
  }

  private static String hitPodCount(GpuFault fault) {
    int count = fault.hitPods().size();
    if (count == 0) {
      return "";
    }
    String orMore = count < GpuFault.MAX_PODS ? "" : " or more";
    return " Pods that were hit: " + count + orMore + ". The node's GpuNodeReport names them.";
  }
}
