package dev.gpumon.illegal.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.fleet.LiveFigures.ProcessUse;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.verdict.Verdict;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What ps prints.
 *
 * @param gaps why the list may not be whole
 * @param none what to say if it is empty
 */
record ProcessListing(List<Line> lines, List<String> gaps, String none, Instant now) {

  enum Format {
    TABLE,
    WIDE,
    JSON
  }

  /** {@code finding} is null for a process that is not one. */
  record Line(String node, ProcessUse process, @Nullable IllegalProcess finding) {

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
              null,
              null),
          finding);
    }

    @Nullable String found(Function<IllegalProcess, @Nullable String> field) {
      return finding == null ? null : field.apply(finding);
    }

    /** A PID may be used again, so one that has ended is no process of today. */
    boolean is(ProcessUse other) {
      return found(IllegalProcess::lastSeen) == null
          && process.pid() == other.pid()
          && process.gpuUuid().equals(other.gpuUuid())
          && Objects.equals(process.gpuInstance(), other.gpuInstance());
    }
  }

  static ProcessListing of(ReadScope.Tenant tenant, Instant now) {
    return new ProcessListing(
        tenant.nodes().stream()
            .flatMap(
                node ->
                    node.illegalProcesses().stream().map(finding -> Line.of(node.node(), finding)))
            .toList(),
        tenant.gaps(),
        "No illegal GPU process is reported for this namespace.",
        now);
  }

  static ProcessListing of(
      ClusterView view, @Nullable String namespace, @Nullable Duration history, Instant now) {
    List<Line> lines = new ArrayList<>();
    view.fleet().findings().forEach(each -> lines.add(Line.of(each.node(), each.process())));
    List<String> gaps = view.gaps();
    List<String> crowded =
        view.fleet().nodes().stream()
            .filter(
                node ->
                    node.report() != null
                        && requireNonNullElse(node.report().illegalProcessCount(), 0)
                            > node.report().illegalProcesses().size())
            .map(
                node ->
                    node.name()
                        + " ("
                        + requireNonNull(node.report()).illegalProcessCount()
                        + " in all)")
            .toList();
    if (!crowded.isEmpty()) {
      gaps.add(
          "only the oldest "
              + NodeStatus.MAX_PROCESSES
              + " findings are listed for "
              + Text.some(crowded));
    }
    if (history != null) {
      List<String> forgetful = new ArrayList<>();
      view.reports()
          .forEach(
              (node, report) -> {
                List<IllegalProcess> ended =
                    report.endedProcesses().stream()
                        .filter(
                            process ->
                                process.lastSeen() != null
                                    && !Instant.parse(process.lastSeen())
                                        .isBefore(now.minus(history)))
                        .toList();
                ended.forEach(process -> lines.add(Line.of(node, process)));
                if (ended.size() == NodeStatus.MAX_PROCESSES) {
                  forgetful.add(node);
                }
              });
      if (!forgetful.isEmpty()) {
        gaps.add(
            "only the last "
                + NodeStatus.MAX_PROCESSES
                + " ended processes are kept on "
                + Text.some(forgetful)
                + "; the cluster dashboard has the rest");
      }
    }
    lines.removeIf(line -> namespace != null && !namespace.equals(line.process().namespace()));
    return new ProcessListing(lines, gaps, "No illegal GPU process.", now);
  }

  /** The nodes of the findings that have not ended. */
  List<String> nodes() {
    return lines.stream()
        .filter(line -> line.found(IllegalProcess::lastSeen) == null)
        .map(Line::node)
        .distinct()
        .toList();
  }

  /**
   * With their figures, and then any other process that {@code more} takes. Without that, an
   * agent's silence leaves the list whole.
   */
  ProcessListing with(LiveReader.Answers<ProcessUse> live, @Nullable Predicate<ProcessUse> more) {
    List<Line> all = new ArrayList<>();
    lines.forEach(
        line ->
            all.add(
                live.of(line.node()).stream()
                    .filter(line::is)
                    .findFirst()
                    .map(use -> new Line(line.node(), use, line.finding()))
                    .orElse(line)));
    if (more != null) {
      Map<String, List<Line>> listed = lines.stream().collect(groupingBy(Line::node));
      new TreeMap<>(live.byNode())
          .forEach(
              (node, processes) ->
                  processes.stream()
                      .filter(more)
                      .filter(
                          use ->
                              listed.getOrDefault(node, List.of()).stream()
                                  .noneMatch(line -> line.is(use)))
                      .forEach(use -> all.add(new Line(node, use, null))));
    }
    return new ProcessListing(
        all,
        more == null ? gaps : Stream.concat(gaps.stream(), live.gaps().stream()).toList(),
        more == null ? none : "No GPU process.",
        now);
  }

  void print(Format format, PrintWriter out) {
    if (format == Format.JSON) {
      out.println(json().toPrettyString());
    } else if (lines.isEmpty()) {
      out.println(gaps.isEmpty() ? none : "None is listed, but the list may not be whole.");
    } else if (format == Format.WIDE) {
      Table.of(columns(true), lines).print(out);
    } else {
      Table.of(columns(false), lines).shortening("NODE", "OWNER", "GPU GRANTED TO").print(out);
      List<String> fixes =
          lines.stream()
              .flatMap(line -> Stream.ofNullable(line.finding()))
              .map(finding -> Text.printable(finding.reason() + ": " + finding.fix()))
              .distinct()
              .toList();
      if (!fixes.isEmpty()) {
        out.println();
        fixes.forEach(fix -> out.println(Cells.paragraph(fix)));
      }
    }
  }

  private Map<String, Function<Line, @Nullable Object>> columns(boolean wide) {
    boolean mixed = lines.stream().anyMatch(line -> line.finding() == null);
    Map<String, Function<Line, @Nullable Object>> columns = new LinkedHashMap<>();
    columns.put("NODE", Line::node);
    columns.put("GPU", line -> Cells.gpu(line.process().gpuIndex(), line.process().gpuInstance()));
    columns.put("PID", line -> line.process().pid());
    columns.put("OWNER", line -> line.process().owner());
    if (mixed) {
      columns.put("VERDICT", line -> line.process().verdict());
    }
    columns.put("REASON", line -> line.process().reason());
    columns.put("AGE", line -> Cells.age(line.found(IllegalProcess::firstSeen), now));
    if (lines.stream().anyMatch(line -> line.found(IllegalProcess::lastSeen) != null)) {
      columns.put(
          "ENDED",
          line ->
              line.found(
                  finding ->
                      finding.lastSeen() == null
                          ? null
                          : Cells.age(finding.lastSeen(), now) + " ago"));
    }
    if (wide || !mixed) {
      columns.put("GPU GRANTED TO", line -> line.found(IllegalProcess::gpuHolder));
    }
    if (wide) {
      columns.put("NAME", line -> line.process().name());
      columns.put("POD", line -> line.process().pod());
      columns.put("CONTAINER", line -> line.process().container());
      columns.put("UUID", line -> line.process().gpuUuid());
    }
    columns.put("MEMORY", line -> Cells.bytes(line.process().usedMemoryBytes()));
    columns.put("UTIL", line -> Cells.percent(line.process().utilization()));
    if (wide) {
      columns.put("FIX", line -> line.found(IllegalProcess::fix));
    }
    return columns;
  }

  private ObjectNode json() {
    ObjectNode root = Documents.JSON.createObjectNode();
    ArrayNode processes = root.putArray("processes");
    for (Line line : lines) {
      ObjectNode entry =
          processes
              .addObject()
              .put("node", line.node())
              .setAll(Documents.JSON.<ObjectNode>valueToTree(line.process()));
      Optional.ofNullable(line.finding())
          .ifPresent(finding -> entry.setAll(Documents.JSON.<ObjectNode>valueToTree(finding)));
    }
    gaps.forEach(root.putArray("blindSpots")::add);
    return root;
  }
}
