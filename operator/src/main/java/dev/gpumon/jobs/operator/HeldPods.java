package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.reconcile.Snapshot;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The UIDs of the pods that hold GPUs, by the nodes' reports.
 *
 * @param notIdle those of {@code current} that have a GPU which is not idle
 * @param namespaces those that hold or misuse a GPU
 */
record HeldPods(
    Set<String> current, Set<String> notIdle, Set<String> onSilentNodes, Set<String> namespaces) {
  static HeldPods of(Snapshot snapshot) {
    var pods = new HeldPods(new HashSet<>(), new HashSet<>(), new HashSet<>(), new HashSet<>());
    Set<String> reporting = snapshot.currentReports().keySet();
    snapshot.reports().get().forEach((node, report) -> pods.add(report, reporting.contains(node)));
    return pods;
  }

  private void add(NodeStatus report, boolean reporting) {
    report
        .illegalProcesses()
        .forEach(finding -> Optional.ofNullable(finding.namespace()).ifPresent(namespaces::add));
    for (GpuHolder holder : requireNonNullElse(report.holders(), List.<GpuHolder>of())) {
      if (holder.podUid() != null && holder.namespace() != null) {
        namespaces.add(holder.namespace());
        (reporting ? current : onSilentNodes).add(holder.podUid());
        if (reporting && holder.idleSince() == null) {
          notIdle.add(holder.podUid());
        }
      }
    }
  }
}
