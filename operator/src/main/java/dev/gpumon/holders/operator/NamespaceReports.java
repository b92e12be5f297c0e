package dev.gpumon.holders.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.namespacereport.NamespaceStatus.OnNode;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.base.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes from the nodes' reports what one namespace may know. A tenant learns nothing about another
 * namespace but counts. Pure.
 */
public final class NamespaceReports {
  private NamespaceReports() {}

  /** Returns the namespaces that a report names. */
  static Set<String> namespaces(NodeStatus report) {
    return Stream.concat(
            holders(report).map(GpuHolder::namespace),
            report.illegalProcesses().stream().map(IllegalProcess::namespace))
        .filter(name -> name != null && name.matches("[-a-z0-9]{1,63}"))
        .collect(toSet());
  }

  /** Returns the namespace's view of one node. {@code current} says whether its agent is Ready. */
  static OnNode onNode(String namespace, String node, NodeStatus report, boolean current) {
    if (!current) {
      return new OnNode(node, Coverage.NONE, List.of(), List.of());
    }
    List<GpuHolder> ownHolders =
        report.mode() == null
            ? List.of()
            : holders(report).filter(holder -> namespace.equals(holder.namespace())).toList();
    List<IllegalProcess> ownFindings =
        report.illegalProcesses().stream()
            .filter(finding -> namespace.equals(finding.namespace()))
            .map(finding -> hideOtherHolders(finding, ownHolders))
            .toList();
    return new OnNode(node, coverage(report), ownHolders, ownFindings);
  }

  /** What a report leaves out may be this namespace's, so such a report is never full coverage. */
  private static Coverage coverage(NodeStatus report) {
    boolean listsEverything =
        report.currentHolders() != null
            && requireNonNullElse(report.illegalProcessCount(), 0)
                <= report.illegalProcesses().size();
    return report.coverage() == Coverage.FULL && !listsEverything
        ? Coverage.PARTIAL
        : report.coverage();
  }

  private static IllegalProcess hideOtherHolders(
      IllegalProcess finding, List<GpuHolder> ownHolders) {
    if (finding.gpuHolder() == null) {
      return finding;
    }
    List<String> pods =
        ownHolders.stream()
            .filter(holder -> holder.hosts(finding))
            .map(holder -> holder.namespace() + "/" + holder.pod())
            .distinct()
            .toList();
    return finding.withHolder(pods.isEmpty() ? "another pod" : Text.some(pods));
  }

  /** Adds up a namespace's nodes. The counts are exact even if not all nodes can be listed. */
  static NamespaceStatus sum(
      List<OnNode> nodes,
      @Nullable List<NamespaceStatus.Month> usage,
      @Nullable List<GpuWait> waiting) {
    List<OnNode> listed = nodesToList(nodes);
    int omitted = nodes.size() - listed.size();
    if (!nodes.isEmpty() && nodes.stream().allMatch(node -> node.coverage() == Coverage.NONE)) {
      return new NamespaceStatus(
          Coverage.NONE,
          /* heldGpus= */ null,
          /* idleGpus= */ null,
          /* illegalProcessCount= */ null,
          /* intruders= */ null,
          omitted,
          listed,
          usage,
          waiting);
    }
    List<GpuHolder> holders = nodes.stream().flatMap(node -> node.holders().stream()).toList();
    boolean allSeen = nodes.stream().allMatch(node -> node.coverage() == Coverage.FULL);
    return new NamespaceStatus(
        allSeen ? Coverage.FULL : Coverage.PARTIAL,
        gpus(holders.stream()),
        gpus(holders.stream().filter(holder -> holder.idleSince() != null)),
        nodes.stream().mapToInt(node -> node.illegalProcesses().size()).sum(),
        GpuHolder.intruders(holders),
        omitted,
        listed,
        usage,
        waiting);
  }

  /** Where there is no room for all, the nodes with a problem come first. */
  private static List<OnNode> nodesToList(List<OnNode> nodes) {
    List<OnNode> problemsFirst = new ArrayList<>(nodes);
    problemsFirst.sort(
        Comparator.comparing(NamespaceReports::hasNoProblem).thenComparing(OnNode::node));
    List<OnNode> listed = new ArrayList<>();
    int entries = 0;
    for (OnNode node : problemsFirst) {
      entries += 1 + node.holders().size() + node.illegalProcesses().size();
      if (entries <= NamespaceStatus.MAX_ENTRIES) {
        listed.add(node);
      }
    }
    listed.sort(Comparator.comparing(OnNode::node));
    return listed;
  }

  private static boolean hasNoProblem(OnNode node) {
    return node.coverage() == Coverage.FULL
        && node.illegalProcesses().isEmpty()
        && node.holders().stream()
            .allMatch(holder -> holder.idleSince() == null && holder.intruders() == 0);
  }

  private static double gpus(Stream<GpuHolder> holders) {
    return Math.round(holders.mapToDouble(GpuHolder::share).sum() * 100) / 100.0;
  }

  private static Stream<GpuHolder> holders(NodeStatus report) {
    return Stream.ofNullable(report.holders()).flatMap(List::stream);
  }
}
