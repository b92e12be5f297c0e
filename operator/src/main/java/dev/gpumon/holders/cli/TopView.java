package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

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
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What top shows: a row for each holder, and for each free GPU that has an intruder.
 *
 * @param totals null where only one namespace is shown
 * @param gaps why the rows may not be all
 */
public record TopView(List<Row> rows, @Nullable Totals totals, List<String> gaps) {

  /** {@code holder} is null on a free GPU, and {@code use} where its agent has not said. */
  public record Row(
      String node,
      int gpuIndex,
      @Nullable Integer gpuInstance,
      String gpuUuid,
      String model,
      int intruders,
      @Nullable GpuHolder holder,
      @Nullable HolderUse use) {

    public static Row of(String node, GpuHolder holder) {
      return new Row(
          node,
          holder.gpuIndex(),
          holder.gpuInstance(),
          holder.gpuUuid(),
          holder.model(),
          holder.intruders(),
          holder,
          null);
    }

    Row with(HolderUse live) {
      return new Row(node, gpuIndex, gpuInstance, gpuUuid, model, intruders, holder, live);
    }

    <T> @Nullable T held(Function<GpuHolder, @Nullable T> field) {
      return holder == null ? null : field.apply(holder);
    }

    @Nullable Double utilization() {
      return use == null ? null : use.utilization();
    }

    @Nullable Long usedMemoryBytes() {
      return use == null ? null : use.usedMemoryBytes();
    }
  }

  /**
   * Whole cards. Each is held, free, unhealthy or unseen; it is idle if all of its holders are.
   *
   * @param uncountedNodes unseen nodes that do not say how many cards they have
   */
  record Totals(
      int gpus, int held, int idle, int free, int unhealthy, int unseen, int uncountedNodes) {

    static final Totals NONE = new Totals(0, 0, 0, 0, 0, 0, 0);

    Totals plus(Totals other) {
      return new Totals(
          gpus + other.gpus,
          held + other.held,
          idle + other.idle,
          free + other.free,
          unhealthy + other.unhealthy,
          unseen + other.unseen,
          uncountedNodes + other.uncountedNodes);
    }
  }

  public static TopView of(ReadScope reach, @Nullable String namespace) {
    if (reach instanceof ReadScope.Tenant tenant) {
      return new TopView(
          tenant.nodes().stream()
              .flatMap(node -> node.holders().stream().map(holder -> Row.of(node.node(), holder)))
              .toList(),
          null,
          tenant.gaps());
    }
    ClusterView view = ((ReadScope.Whole) reach).view();
    List<Row> rows = new ArrayList<>();
    List<String> outdated = new ArrayList<>();
    Totals totals = Totals.NONE;
    for (Fleet.Member node : view.fleet().nodes()) {
      NodeStatus report = node.report();
      List<GpuHolder> holders = report == null ? null : report.currentHolders();
      int cards = view.cards(node.name());
      if (report != null && holders != null) {
        rows.addAll(rows(node.name(), report, holders));
      } else if (report != null && report.holders() == null) {
        outdated.add(node.name());
      }
      totals =
          totals.plus(
              report == null || holders == null || report.coverage() == NodeStatus.Coverage.NONE
                  ? new Totals(cards, 0, 0, 0, 0, cards, cards == 0 ? 1 : 0)
                  : count(report, holders, report.gpuCount() == 0 ? 0 : cards));
    }
    List<String> gaps = view.gaps();
    if (!outdated.isEmpty()) {
      gaps.add(
          "the agent, or the CRD GpuNodeReport, is too old to name holders on "
              + Text.some(outdated)
              + "; see docs/upgrade.md");
    }
    rows.removeIf(row -> namespace != null && !namespace.equals(row.held(GpuHolder::namespace)));
    return new TopView(rows, namespace == null ? totals : null, gaps);
  }

  private static List<Row> rows(String node, NodeStatus report, List<GpuHolder> holders) {
    Map<String, Row> free = new LinkedHashMap<>();
    for (IllegalProcess finding : report.illegalProcesses()) {
      if (holders.stream().noneMatch(holder -> holder.hosts(finding))) {
        String model =
            report.gpus().stream()
                .filter(gpu -> gpu.uuid().equals(finding.gpuUuid()))
                .flatMap(gpu -> Stream.ofNullable(gpu.model()))
                .findFirst()
                .orElse("");
        free.compute(
            Cells.gpu(finding.gpuIndex(), finding.gpuInstance()),
            (gpu, row) ->
                new Row(
                    node,
                    finding.gpuIndex(),
                    finding.gpuInstance(),
                    finding.gpuUuid(),
                    model,
                    row == null ? 1 : row.intruders() + 1,
                    null,
                    null));
      }
    }
    return Stream.concat(
            holders.stream().map(holder -> Row.of(node, holder)), free.values().stream())
        .sorted(
            Comparator.comparingInt(Row::gpuIndex)
                .thenComparingInt(row -> requireNonNullElse(row.gpuInstance(), -1))
                .thenComparing(
                    row -> row.held(GpuHolder::namespace) + "/" + row.held(GpuHolder::workload)))
        .toList();
  }

  private static Totals count(NodeStatus report, List<GpuHolder> holders, int cards) {
    Set<String> broken = ClusterView.broken(report);
    Map<String, Boolean> idle =
        holders.stream()
            .filter(holder -> !broken.contains(holder.gpuUuid()))
            .collect(
                toMap(
                    GpuHolder::gpuUuid, holder -> holder.idleSince() != null, Boolean::logicalAnd));
    return new Totals(
        cards,
        idle.size(),
        Collections.frequency(idle.values(), true),
        Math.max(0, cards - idle.size() - broken.size()),
        broken.size(),
        0,
        0);
  }

  /** Only those that have been idle for this long. */
  public TopView idleFor(Duration least, Instant now) {
    return new TopView(
        rows.stream()
            .filter(
                row -> {
                  String since = row.held(GpuHolder::idleSince);
                  return since != null && !Instant.parse(since).isAfter(now.minus(least));
                })
            .toList(),
        totals,
        gaps);
  }

  List<String> nodes() {
    return rows.stream().filter(row -> row.holder() != null).map(Row::node).distinct().toList();
  }

  public TopView with(LiveReader.Answers<HolderUse> live) {
    return new TopView(
        rows.stream()
            .map(
                row -> {
                  String key = row.held(GpuHolder::key);
                  for (HolderUse use : live.of(row.node())) {
                    if (key != null && key.equals(use.key())) {
                      return row.with(use);
                    }
                  }
                  return row;
                })
            .toList(),
        totals,
        Stream.concat(gaps.stream(), live.gaps().stream()).toList());
  }

  /** One namespace's rows. A figure is null unless all of them have it. */
  record Sum(
      String namespace,
      double heldGpus,
      double idleGpus,
      long memoryBytes,
      @Nullable Long usedMemoryBytes,
      @Nullable Double utilization,
      int intruders) {

    static Sum of(String namespace, List<Row> rows) {
      List<GpuHolder> holders =
          rows.stream().flatMap(row -> Stream.ofNullable(row.holder())).toList();
      double held = holders.stream().mapToDouble(GpuHolder::share).sum();
      return new Sum(
          namespace,
          round(held),
          round(
              holders.stream()
                  .filter(holder -> holder.idleSince() != null)
                  .mapToDouble(GpuHolder::share)
                  .sum()),
          holders.stream().mapToLong(GpuHolder::memoryBytes).sum(),
          rows.stream().anyMatch(row -> row.usedMemoryBytes() == null)
              ? null
              : rows.stream().mapToLong(row -> requireNonNull(row.usedMemoryBytes())).sum(),
          held == 0 || rows.stream().anyMatch(row -> row.utilization() == null)
              ? null
              : round(rows.stream().mapToDouble(Sum::used).sum() / held),
          GpuHolder.intruders(holders));
    }

    /** A MIG instance's utilization is of the instance, and any other of the card. */
    private static double used(Row row) {
      double share = requireNonNull(row.holder()).share();
      double utilization = requireNonNull(row.utilization());
      return row.gpuInstance() == null ? Math.min(share, utilization) : share * utilization;
    }

    private static double round(double value) {
      return Math.round(value * 100) / 100.0;
    }
  }

  /** The largest first. Slurm's jobs count as one. */
  List<Sum> byNamespace() {
    return rows.stream()
        .filter(row -> row.holder() != null)
        .collect(groupingBy(row -> requireNonNullElse(row.held(GpuHolder::namespace), "(slurm)")))
        .entrySet()
        .stream()
        .map(each -> Sum.of(each.getKey(), each.getValue()))
        .sorted(Comparator.comparingDouble(Sum::heldGpus).reversed().thenComparing(Sum::namespace))
        .toList();
  }
}
