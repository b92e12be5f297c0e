package dev.gpumon.app.cli.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.app.cli.ReportedStatus;
import dev.gpumon.app.cli.install.WithoutExporter;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.health.cli.NodeListing;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints a {@link Diagnosis}: the problems first, then a summary and the conditions. */
record StatusListing(Diagnosis diagnosis) {

  /** The output of {@code -o json}. */
  record Document(
      List<Diagnosis.Problem> problems,
      boolean operatorRunning,
      NodeCounts nodes,
      @Nullable Integer gpus,
      @Nullable Integer illegalProcesses,
      Map<String, Integer> visibleDevices,
      @Nullable JsonNode exporter,
      @Nullable String version,
      @Nullable String mode,
      @Nullable WithoutExporter offWithoutExporter,
      boolean conditionsCurrent,
      List<Condition> conditions) {}

  record NodeCounts(int total, long fullySeen, long partlySeen, long notSeen) {}

  void print(Output output) {
    if (output.format() == Format.JSON) {
      output.printJson(document());
      return;
    }
    printProblems(output);
    output.println();
    output.print(summary());
    output.println();
    printConditions(output);
  }

  private void printProblems(Output output) {
    List<Diagnosis.Problem> problems = diagnosis.problems();
    problems.forEach(problem -> output.printParagraph(problem.message() + " " + problem.action()));
    if (problems.isEmpty()) {
      boolean allKnown =
          diagnosis.conditionsAreCurrent()
              && diagnosis.conditions().stream().noneMatch(Diagnosis::isInDoubt);
      output.println(
          allKnown
              ? "Nothing is wrong."
              : "No problem is known, but gpumon could not check everything below.");
    }
  }

  private void printConditions(Output output) {
    if (!diagnosis.operatorRuns()) {
      output.println("The conditions are what the operator last wrote, and may no longer hold.");
    } else if (!diagnosis.conditionsAreCurrent()) {
      output.println("The operator has not acted on the current spec yet.");
    }
    if (diagnosis.conditions().isEmpty()) {
      return;
    }
    String tense = diagnosis.operatorRuns() ? "" : "was ";
    var columns = new Columns<Condition>();
    columns.addCell("CONDITION", Condition::getType);
    columns.addCell("STATUS", condition -> tense + condition.getStatus());
    columns.addCell("MESSAGE", StatusListing::messageCell).wrapToFit();
    output.printRows(columns, diagnosis.conditions());
  }

  private static String messageCell(Condition condition) {
    return Diagnosis.isProblem(condition) ? "See above." : Diagnosis.messageOf(condition);
  }

  private Table summary() {
    var table = new Table();
    NodeCounts nodes = nodeCounts();
    table.row(
        "GPU nodes",
        "%d: %d fully seen, %d partly, %d not at all"
            .formatted(nodes.total(), nodes.fullySeen(), nodes.partlySeen(), nodes.notSeen()));
    table.row("GPUs", fleet().gpus());
    table.row("Illegal processes", describeIllegalProcesses());
    if (nodes.total() > 0) {
      table.row("The bypass", describeExposure());
    }
    GpuMonitoringStatus status = diagnosis.view().resource().status();
    if (status != null) {
      addVersions(table, status);
    }
    diagnosis
        .withoutExporter()
        .ifPresent(off -> table.row("dcgm-exporter", "None is known. " + off.sentence()));
    return table.wrapping();
  }

  private static void addVersions(Table table, GpuMonitoringStatus status) {
    if (status.version() != null) {
      String mode =
          InstallMode.Observe.name().equals(status.mode())
              ? ", in the mode Observe: it raises no alert or Event, and changes no exporter or"
                  + " Node"
              : "";
      table.row("gpumon", status.version() + mode);
    }
    GpuMonitoringStatus.Exporter exporter = status.exporter();
    if (exporter != null && exporter.version() != null) {
      table.row("dcgm-exporter", exporter.version() + " in " + exporter.namespace());
    }
  }

  private String describeIllegalProcesses() {
    Integer count = fleet().illegalProcesses();
    if (count == null) {
      return "not known";
    }
    boolean fullySeen = !fleet().nodes().isEmpty() && fleet().blindSpots().isEmpty();
    return count
        + (fullySeen ? "" : " on what is seen")
        + (count > 0 ? "; gpumon ps lists them" : "");
  }

  private String describeExposure() {
    List<String> groups = new ArrayList<>();
    nodesByExposure()
        .forEach(
            (level, nodes) ->
                groups.add(
                    level.words()
                        + " on "
                        + Cells.count(nodes.size(), "node")
                        + exampleFile(nodes)));
    return "NVIDIA_VISIBLE_DEVICES grants a GPU: " + String.join("; ", groups);
  }

  /** Names the file that decides the exposure on one of these nodes, if any says. */
  private static String exampleFile(List<NodeListing.Row> nodes) {
    return nodes.stream()
        .flatMap(row -> Stream.ofNullable(row.exposure().file()))
        .findFirst()
        .map(file -> " (" + file + ")")
        .orElse("");
  }

  Document document() {
    Map<String, Integer> exposure = new LinkedHashMap<>();
    nodesByExposure().forEach((level, nodes) -> exposure.put(level.name(), nodes.size()));
    ReportedStatus reported = ReportedStatus.of(diagnosis.view().resource());
    return new Document(
        diagnosis.problems(),
        diagnosis.operatorRuns(),
        nodeCounts(),
        fleet().gpus(),
        fleet().illegalProcesses(),
        exposure,
        reported.exporter(),
        reported.version(),
        reported.mode(),
        diagnosis.withoutExporter().orElse(null),
        diagnosis.conditionsAreCurrent(),
        diagnosis.conditions());
  }

  private NodeCounts nodeCounts() {
    Fleet fleet = fleet();
    return new NodeCounts(
        fleet.nodes().size(),
        fleet.count(Coverage.FULL),
        fleet.count(Coverage.PARTIAL),
        fleet.count(Coverage.NONE));
  }

  private Map<VisibleDevicesExposure.Level, List<NodeListing.Row>> nodesByExposure() {
    return NodeListing.of(diagnosis.view(), diagnosis.now()).byExposure();
  }

  private Fleet fleet() {
    return diagnosis.view().fleet();
  }
}
