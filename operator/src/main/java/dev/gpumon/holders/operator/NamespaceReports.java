package dev.gpumon.holders.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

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

/** Cuts the nodes' reports into what each namespace may know. Pure. */
public final class NamespaceReports {

  private NamespaceReports() {}

  /** The namespaces that a report speaks of. */
  public static Set<String> namespaces(NodeStatus report) {
    return Stream.concat(
            holders(report).map(GpuHolder::namespace),
            report.illegalProcesses().stream().map(IllegalProcess::namespace))
        .filter(name -> name != null && name.matches("[-a-z0-9]{1,63}"))
        .collect(toSet());
  }

  /** {@code believed} says whether the report's agent is Ready. */
  public static OnNode part(String namespace, String node, NodeStatus report, boolean believed) {
    if (!believed) {
      return new OnNode(node, Coverage.NONE, List.of(), List.of());
    }
    List<GpuHolder> own =
        report.mode() == null
            ? List.of()
            : holders(report).filter(holder -> namespace.equals(holder.namespace())).toList();
    boolean whole =
        report.currentHolders() != null
            && requireNonNullElse(report.illegalProcessCount(), 0)
                <= report.illegalProcesses().size();
    return new OnNode(
        node,
        report.coverage() == Coverage.FULL && !whole ? Coverage.PARTIAL : report.coverage(),
        own,
        report.illegalProcesses().stream()
            .filter(finding -> namespace.equals(finding.namespace()))
            .map(finding -> withOwnHolders(finding, own))
            .toList());
  }

  private static IllegalProcess withOwnHolders(IllegalProcess finding, List<GpuHolder> own) {
    List<String> pods =
        own.stream()
            .filter(holder -> holder.hosts(finding))
            .map(holder -> holder.namespace() + "/" + holder.pod())
            .distinct()
            .toList();
    return finding.gpuHolder() == null
        ? finding
        : finding.withHolder(pods.isEmpty() ? "another pod" : Text.some(pods));
  }

  public static NamespaceStatus sum(
      List<OnNode> nodes, @Nullable List<NamespaceStatus.Month> usage) {
    List<OnNode> listed = new ArrayList<>();
    int entries = 0;
    for (OnNode node :
        nodes.stream()
            .sorted(Comparator.comparing(NamespaceReports::isQuiet).thenComparing(OnNode::node))
            .toList()) {
      entries += 1 + node.holders().size() + node.illegalProcesses().size();
      if (entries <= NamespaceStatus.MAX_ENTRIES) {
        listed.add(node);
      }
    }
    listed.sort(Comparator.comparing(OnNode::node));
    int omitted = nodes.size() - listed.size();
    if (!nodes.isEmpty() && nodes.stream().allMatch(node -> node.coverage() == Coverage.NONE)) {
      return new NamespaceStatus(Coverage.NONE, null, null, null, null, omitted, listed, usage);
    }
    List<GpuHolder> holders = nodes.stream().flatMap(node -> node.holders().stream()).toList();
    return new NamespaceStatus(
        nodes.stream().allMatch(node -> node.coverage() == Coverage.FULL)
            ? Coverage.FULL
            : Coverage.PARTIAL,
        gpus(holders.stream()),
        gpus(holders.stream().filter(holder -> holder.idleSince() != null)),
        nodes.stream().mapToInt(node -> node.illegalProcesses().size()).sum(),
        GpuHolder.intruders(holders),
        omitted,
        listed,
        usage);
  }

  private static boolean isQuiet(OnNode node) {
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
