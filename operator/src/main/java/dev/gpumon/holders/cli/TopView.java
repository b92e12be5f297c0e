package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.LiveFigures.HolderUse;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What {@code gpumon top} shows: a row for each holder, and for each free GPU that has an illegal
 * process. {@link TopListing} prints it.
 *
 * @param totals null if only one namespace is shown
 * @param gaps why a row or a figure may be missing
 */
record TopView(List<TopRow> rows, @Nullable GpuTotals totals, List<String> gaps) {

  private static final Comparator<TopRow> ORDER_ON_NODE =
      Comparator.comparingInt(TopRow::gpuIndex)
          .thenComparingInt(row -> requireNonNullElse(row.gpuInstance(), -1))
          .thenComparing(
              row -> row.held(GpuHolder::namespace) + "/" + row.held(GpuHolder::workload));

  /** With a {@code namespace}, it has only that namespace's holders. */
  static TopView of(ReadScope scope, @Nullable String namespace) {
    return scope instanceof ReadScope.WholeFleet fleet
        ? ofFleet(fleet.view(), namespace)
        : ofTenant((ReadScope.Tenant) scope);
  }

  private static TopView ofTenant(ReadScope.Tenant tenant) {
    List<TopRow> rows = new ArrayList<>();
    for (NamespaceStatus.OnNode node : tenant.nodes()) {
      node.holders().forEach(holder -> rows.add(TopRow.ofHolder(node.node(), holder)));
    }
    return new TopView(rows, /* totals= */ null, tenant.gaps());
  }

  private static TopView ofFleet(ClusterView view, @Nullable String namespace) {
    List<TopRow> rows = new ArrayList<>();
    List<String> outdatedNodes = new ArrayList<>();
    for (Fleet.Member node : view.fleet().nodes()) {
      NodeStatus report = node.report();
      if (report == null) {
        continue;
      }
      List<GpuHolder> holders = report.currentHolders();
      if (holders != null) {
        rows.addAll(rowsOfNode(node.name(), report, holders));
      } else if (report.holders() == null) {
        outdatedNodes.add(node.name());
      }
    }
    List<String> gaps = new ArrayList<>(view.gaps());
    if (!outdatedNodes.isEmpty()) {
      gaps.add(
          "the agent, or the CRD GpuNodeReport, is too old to name holders on "
              + Text.some(outdatedNodes)
              + "; see docs/upgrade.md");
    }
    if (namespace == null) {
      return new TopView(rows, GpuTotals.of(view), gaps);
    }
    rows.removeIf(row -> !namespace.equals(row.held(GpuHolder::namespace)));
    return new TopView(rows, /* totals= */ null, gaps);
  }

  private static List<TopRow> rowsOfNode(String node, NodeStatus report, List<GpuHolder> holders) {
    Map<String, List<IllegalProcess>> findingsByFreeGpu =
        report.illegalProcesses().stream()
            .filter(finding -> holders.stream().noneMatch(holder -> holder.hosts(finding)))
            .collect(groupingBy(finding -> Cells.gpu(finding.gpuIndex(), finding.gpuInstance())));
    List<TopRow> rows = new ArrayList<>();
    holders.forEach(holder -> rows.add(TopRow.ofHolder(node, holder)));
    findingsByFreeGpu
        .values()
        .forEach(findings -> rows.add(TopRow.ofFreeGpu(node, report, findings)));
    rows.sort(ORDER_ON_NODE);
    return rows;
  }

  /** Keeps only the holders that have been idle for at least this long. */
  TopView idleFor(Duration minIdle, Instant now) {
    Instant since = now.minus(minIdle);
    return new TopView(rows.stream().filter(row -> row.isIdleSince(since)).toList(), totals, gaps);
  }

  List<String> nodesWithHolders() {
    return rows.stream().filter(row -> row.holder() != null).map(TopRow::node).distinct().toList();
  }

  TopView withFigures(LiveReader.Answers<HolderUse> live) {
    return new TopView(
        rows.stream().map(row -> row.withFigures(live.of(row.node()))).toList(),
        totals,
        Stream.concat(gaps.stream(), live.gaps().stream()).toList());
  }

  TopView sorted(TopOrder order) {
    return new TopView(rows.stream().sorted(order.ofHolders()).toList(), totals, gaps);
  }

  TopView withGap(String gap) {
    return new TopView(rows, totals, Stream.concat(gaps.stream(), Stream.of(gap)).toList());
  }

  /** An illegal process on a free GPU belongs to a node, and to no other kind of group. */
  List<HolderSum> sums(TopGrouping by, UnaryOperator<String> teamOfNamespace) {
    return rows.stream()
        .filter(row -> row.holder() != null || by == TopGrouping.NODE)
        .collect(groupingBy(row -> by.namesOf(row, teamOfNamespace)))
        .entrySet()
        .stream()
        .map(group -> HolderSum.of(group.getKey(), group.getValue()))
        .toList();
  }
}
