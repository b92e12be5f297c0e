package dev.gpumon.illegal.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.LiveFigures.ProcessUse;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The processes that {@code gpumon ps} prints.
 *
 * @param gaps why a process may be missing from the list
 * @param figureGaps why a listed process may have no live figures
 * @param emptyMessage what to print if there is no line and no gap
 */
record ProcessListing(
    List<Line> lines,
    List<String> gaps,
    List<String> figureGaps,
    String emptyMessage,
    Instant now) {

  /** What {@code -o json} prints. */
  private record Document(List<ObjectNode> processes, List<String> blindSpots) {}

  /** One process on one GPU. {@code finding} is null if the process is not illegal. */
  record Line(String node, ProcessUse process, @Nullable IllegalProcess finding) {

    /** A finding that has no live figures yet. */
    static Line of(String node, IllegalProcess finding) {
      return new Line(
          node,
          new ProcessUse(
              finding.pid(),
              finding.name(),
              finding.gpuUuid(),
              finding.gpuIndex(),
              finding.gpuInstance(),
              finding.owner(),
              finding.namespace(),
              finding.pod(),
              finding.container(),
              Verdict.ILLEGAL.id(),
              finding.reason(),
              finding.message(),
              /* utilization= */ null,
              /* usedMemoryBytes= */ null),
          finding);
    }

    boolean hasEnded() {
      return finding != null && finding.lastSeen() != null;
    }

    /** A PID may be used again, so a process that has ended matches no live one. */
    boolean matches(ProcessUse live) {
      return !hasEnded()
          && process.pid() == live.pid()
          && process.gpuUuid().equals(live.gpuUuid())
          && Objects.equals(process.gpuInstance(), live.gpuInstance());
    }

    /** The fields of the process and of the finding, in one object. */
    ObjectNode toJson() {
      ObjectNode object = Documents.JSON.createObjectNode().put("node", node);
      object.setAll(Documents.JSON.<ObjectNode>valueToTree(process));
      if (finding != null) {
        object.setAll(Documents.JSON.<ObjectNode>valueToTree(finding));
      }
      return object;
    }
  }

  /** Lists the findings in a namespace's report. */
  static ProcessListing of(ReadScope.Tenant tenant, Instant now) {
    List<Line> lines = new ArrayList<>();
    for (NamespaceStatus.OnNode node : tenant.nodes()) {
      node.illegalProcesses().forEach(finding -> lines.add(Line.of(node.node(), finding)));
    }
    return new ProcessListing(
        lines,
        tenant.gaps(),
        List.of(),
        "No illegal GPU process is reported for this namespace.",
        now);
  }

  /**
   * Lists the findings in the nodes' reports.
   *
   * @param namespace if not null, only its findings are listed
   * @param history if not null, findings that ended within this time are listed too
   */
  static ProcessListing of(
      ClusterView view, @Nullable String namespace, @Nullable Duration history, Instant now) {
    List<Line> lines = new ArrayList<>();
    view.fleet().findings().forEach(each -> lines.add(Line.of(each.node(), each.process())));
    List<String> gaps = new ArrayList<>(view.gaps());
    unlistedFindings(view).ifPresent(gaps::add);
    if (history != null) {
      List<Line> ended = endedSince(now.minus(history), view);
      lines.addAll(ended);
      unlistedHistory(ended).ifPresent(gaps::add);
    }
    lines.removeIf(line -> !isIn(namespace, line.process()));
    return new ProcessListing(lines, gaps, List.of(), "No illegal GPU process.", now);
  }

  /** Names the nodes that have more findings than a report lists. */
  private static Optional<String> unlistedFindings(ClusterView view) {
    List<String> nodes = new ArrayList<>();
    for (Fleet.Member node : view.fleet().nodes()) {
      NodeStatus report = node.report();
      int count = report == null ? 0 : requireNonNullElse(report.illegalProcessCount(), 0);
      if (report != null && count > report.illegalProcesses().size()) {
        nodes.add(node.name() + " (" + count + " in all)");
      }
    }
    return nodes.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "only the oldest %s findings are listed for %s"
                .formatted(NodeStatus.MAX_PROCESSES, Text.some(nodes)));
  }

  private static List<Line> endedSince(Instant start, ClusterView view) {
    List<Line> lines = new ArrayList<>();
    view.reports()
        .forEach(
            (node, report) -> {
              for (IllegalProcess finding : report.endedProcesses()) {
                if (finding.lastSeen() != null
                    && !Instant.parse(finding.lastSeen()).isBefore(start)) {
                  lines.add(Line.of(node, finding));
                }
              }
            });
    return lines;
  }

  /** Names the nodes whose whole history is listed and full, so that older entries may be lost. */
  private static Optional<String> unlistedHistory(List<Line> ended) {
    Map<String, Integer> counts = new TreeMap<>();
    ended.forEach(line -> counts.merge(line.node(), 1, Integer::sum));
    counts.values().removeIf(count -> count != NodeStatus.MAX_PROCESSES);
    return counts.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "only the last %s ended processes are kept on %s; the cluster dashboard has the rest"
                .formatted(NodeStatus.MAX_PROCESSES, Text.some(counts.keySet())));
  }

  private static boolean isIn(@Nullable String namespace, ProcessUse process) {
    return namespace == null || namespace.equals(process.namespace());
  }

  /** The nodes of the findings that have not ended. */
  List<String> nodesWithFindings() {
    return lines.stream().filter(line -> !line.hasEnded()).map(Line::node).distinct().toList();
  }

  /** Adds the live figures. The list is complete even if an agent has not answered. */
  ProcessListing withFigures(LiveReader.Answers<ProcessUse> live) {
    return new ProcessListing(linesWithFigures(live), gaps, live.gaps(), emptyMessage, now);
  }

  /**
   * Adds the live figures, and all other processes that the agents name. Only the agents know
   * those, so one that has not answered is a gap in the list.
   */
  ProcessListing withAllProcesses(LiveReader.Answers<ProcessUse> live, @Nullable String namespace) {
    List<Line> all = new ArrayList<>(linesWithFigures(live));
    Map<String, List<Line>> listedByNode = lines.stream().collect(groupingBy(Line::node));
    for (String node : new TreeSet<>(live.byNode().keySet())) {
      List<Line> listed = listedByNode.getOrDefault(node, List.of());
      for (ProcessUse process : live.of(node)) {
        if (isIn(namespace, process) && listed.stream().noneMatch(line -> line.matches(process))) {
          all.add(new Line(node, process, /* finding= */ null));
        }
      }
    }
    List<String> allGaps = Stream.concat(gaps.stream(), live.gaps().stream()).toList();
    return new ProcessListing(all, allGaps, List.of(), "No GPU process.", now);
  }

  private List<Line> linesWithFigures(LiveReader.Answers<ProcessUse> live) {
    return lines.stream()
        .map(
            line ->
                live.of(line.node()).stream()
                    .filter(line::matches)
                    .findFirst()
                    .map(process -> new Line(line.node(), process, line.finding()))
                    .orElse(line))
        .toList();
  }

  void print(Output output) {
    if (output.format() == Format.JSON) {
      output.printJson(new Document(lines.stream().map(Line::toJson).toList(), gaps));
    } else if (lines.isEmpty()) {
      output.println(
          gaps.isEmpty() ? emptyMessage : "None is listed, but the list may not be whole.");
    } else {
      boolean wide = output.format() == Format.WIDE;
      output.printRows(columns(wide), lines);
      if (!wide) {
        printFixes(output);
      }
    }
    gaps.forEach(output::warn);
    figureGaps.forEach(output::warn);
  }

  private Columns<Line> columns(boolean wide) {
    boolean onlyFindings = lines.stream().allMatch(line -> line.finding() != null);
    var columns = new Columns<Line>();
    columns.addCell("NODE", Line::node).shortenToFit();
    columns.addCell("GPU", process(use -> Cells.gpu(use.gpuIndex(), use.gpuInstance())));
    columns.addCell("PID", process(ProcessUse::pid));
    columns.addCell("OWNER", process(ProcessUse::owner)).shortenToFit();
    columns.addCell("VERDICT", process(ProcessUse::verdict)).onlyIf(!onlyFindings);
    columns.addCell("REASON", process(ProcessUse::reason));
    columns.addCell("AGE", finding(found -> Cells.age(found.firstSeen(), now)));
    columns
        .addCell("ENDED", finding(this::endedCell))
        .onlyIf(lines.stream().anyMatch(Line::hasEnded));
    columns
        .addCell("GPU GRANTED TO", finding(IllegalProcess::gpuHolder))
        .shortenToFit()
        .onlyIf(wide || onlyFindings);
    columns.addCell("NAME", process(ProcessUse::name)).onlyWide();
    columns.addCell("POD", process(ProcessUse::pod)).onlyWide();
    columns.addCell("CONTAINER", process(ProcessUse::container)).onlyWide();
    columns.addCell("UUID", process(ProcessUse::gpuUuid)).onlyWide();
    columns.addCell("MEMORY", process(use -> Cells.bytes(use.usedMemoryBytes())));
    columns.addCell("UTIL", process(use -> Cells.percent(use.utilization())));
    columns.addCell("FIX", finding(IllegalProcess::fix)).onlyWide();
    return columns;
  }

  private static Function<Line, @Nullable Object> process(
      Function<ProcessUse, @Nullable Object> cell) {
    return line -> cell.apply(line.process());
  }

  /** A cell that is empty for a process that is not illegal. */
  private static Function<Line, @Nullable Object> finding(
      Function<IllegalProcess, @Nullable Object> cell) {
    return line -> line.finding() == null ? null : cell.apply(line.finding());
  }

  private @Nullable String endedCell(IllegalProcess finding) {
    return finding.lastSeen() == null ? null : Cells.age(finding.lastSeen(), now) + " ago";
  }

  /** A fix is too long for a column, so each one is printed once below the table. */
  private void printFixes(Output output) {
    List<String> fixes =
        lines.stream()
            .flatMap(line -> Stream.ofNullable(line.finding()))
            .map(finding -> Text.printable(finding.reason() + ": " + finding.fix()))
            .distinct()
            .toList();
    if (!fixes.isEmpty()) {
      output.println();
      fixes.forEach(output::printParagraph);
    }
  }
}
