package dev.gpumon.illegal.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.reconcile.Events;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An Event that is due.
 *
 * @param key the same for as long as its cause lasts
 * @param since when that began, by the node's clock
 */
record PendingEvent(
    String key, String since, ObjectReference subject, String reason, String message) {
  /**
   * On its pod, or else on the resource. The resource's Events are in the namespace default, which
   * many may read, so that one names no process and no user.
   */
  static PendingEvent of(String node, IllegalProcess finding, ObjectReference resource) {
    return new PendingEvent(
        node + "/" + finding.id() + "/" + finding.firstSeen(),
        finding.firstSeen(),
        finding.pod() == null
            ? resource
            : pod(finding.namespace(), finding.pod(), finding.podUid()),
        "IllegalGpuProcess",
        finding.reason()
            + " on node "
            + node
            + ": "
            + (finding.pod() != null
                ? finding.sentenceForItsOwner()
                : "A process (PID "
                    + finding.pid()
                    + ") outside any running pod uses GPU "
                    + finding.gpuIndex()
                    + " with no grant. For its name and owner, run: gpumon ps --node "
                    + node));
  }

  /** On each pod whose GPU has an intruder, for the oldest of them. */
  static Stream<PendingEvent> toHolders(String node, NodeStatus report) {
    return Stream.ofNullable(report.currentHolders())
        .flatMap(List::stream)
        .flatMap(
            holder ->
                report.illegalProcesses().stream()
                    .filter(
                        finding ->
                            holder.pod() != null
                                && holder.hosts(finding)
                                && !Objects.equals(finding.podUid(), holder.podUid()))
                    .limit(1)
                    .map(
                        finding ->
                            new PendingEvent(
                                node + "/" + holder.key() + "/" + finding.id(),
                                finding.firstSeen(),
                                pod(
                                    holder.namespace(),
                                    requireNonNull(holder.pod()),
                                    holder.podUid()),
                                "GpuIntruder",
                                "GPU %d of node %s was granted to this pod, but %s is using it too, with no grant. That takes memory and time from this pod. Tell the cluster's administrator."
                                    .formatted(
                                        holder.gpuIndex(),
                                        node,
                                        Objects.equals(finding.namespace(), holder.namespace())
                                            ? finding.owner()
                                            : "a process from outside this namespace"))));
  }

  /**
   * On the Node, and on each pod that was hit. A Node's Events are in the namespace default, which
   * many may read, so that one names no pod.
   */
  static Stream<PendingEvent> of(String node, GpuFault fault) {
    String key = node + "/" + fault.id();
    return Stream.concat(
        Stream.of(
            new PendingEvent(
                key,
                fault.firstSeen(),
                Events.aboutNode(node),
                "GpuFault",
                fault.message()
                    + (fault.hitPods().isEmpty()
                        ? ""
                        : " Pods that were hit: "
                            + fault.hitPods().size()
                            + (fault.hitPods().size() < GpuFault.MAX_PODS ? "" : " or more")
                            + ". The node's GpuNodeReport names them."))),
        fault.hitPods().stream()
            .map(
                pod ->
                    new PendingEvent(
                        key + "/" + pod.uid(),
                        fault.firstSeen(),
                        pod(pod.namespace(), pod.name(), pod.uid()),
                        "GpuFault",
                        "This pod's GPU on node "
                            + node
                            + " is broken, so its work may have failed. For the administrator: "
                            + fault.message())));
  }

  private static ObjectReference pod(
      @Nullable String namespace, String name, @Nullable String uid) {
    return new ObjectReferenceBuilder()
        .withApiVersion("v1")
        .withKind("Pod")
        .withNamespace(namespace)
        .withName(name)
        .withUid(uid)
        .build();
  }
}
