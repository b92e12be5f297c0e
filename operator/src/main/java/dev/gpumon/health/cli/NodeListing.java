package dev.gpumon.health.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.NodeCards;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Each GPU node's health and coverage, with the reasons. {@code gpumon nodes} prints it, and {@code
 * gpumon status} sums it up.
 */
public record NodeListing(List<Row> rows) {

  /** What {@code -o json} prints. */
  private record Document(int leftOut, JsonNode nodes) {}

  /**
   * One GPU node.
   *
   * @param gpus how many cards it should have
   * @param workingGpus null if the node is not seen
   * @param why a sentence for each problem
   * @param cards empty if the node is not seen
   * @param report null unless it is current
   */
  public record Row(
      String node,
      int gpus,
      @Nullable Integer workingGpus,
      Result health,
      Coverage coverage,
      List<String> why,
      @Nullable NodeStatus report,
      @Nullable NodeFacts facts,
      Optional<NodeCards> cards,
      String pool) {

    /** Returns a field of the report, or null if there is no current report. */
    private <T> @Nullable T reported(Function<NodeStatus, @Nullable T> field) {
      return report == null ? null : field.apply(report);
    }

    /** Lists the different values that the node's cards have in this field. */
    private @Nullable String ofCards(Function<NodeStatus.GpuSummary, String> field) {
      return reported(
          status -> status.gpus().stream().map(field).distinct().collect(joining(", ")));
    }

    /** Who gets a GPU on this node from NVIDIA_VISIBLE_DEVICES alone. */
    public VisibleDevicesExposure exposure() {
      return requireNonNullElse(
          reported(NodeStatus::visibleDevices),
          VisibleDevicesExposure.unknown(null, "The agent does not say."));
    }

    /** An unseen node that claims no card may still have some. */
    private @Nullable Integer knownGpus() {
      return gpus == 0 && workingGpus == null ? null : gpus;
    }

    private boolean cordoned() {
      return facts != null && facts.cordoned();
    }
  }

  public static NodeListing of(ClusterView view, Instant now) {
    String poolLabel = view.poolLabel();
    return new NodeListing(
        view.fleet().nodes().stream().map(node -> row(view, node, poolLabel, now)).toList());
  }

  private static Row row(ClusterView view, Fleet.Member node, String poolLabel, Instant now) {
    NodeStatus report = node.report();
    // A fault stays when the agent goes, so this takes the last report even if it is stale.
    List<GpuFault> faults =
        Optional.ofNullable(view.reports().get(node.name()))
            .map(NodeStatus::faults)
            .orElse(List.of());
    int gpus = view.cards(node.name());
    Integer workingGpus =
        report == null || report.coverage() == Coverage.NONE
            ? null
            : Math.max(0, gpus - ClusterView.brokenCards(report).size());
    return new Row(
        node.name(),
        gpus,
        workingGpus,
        NodeStatus.judge(node.coverage(), report == null ? null : report.health(), faults),
        node.coverage(),
        problems(node, faults, now),
        report,
        view.nodes().get(node.name()),
        NodeCards.ofSeen(view, node),
        Optional.ofNullable(view.nodes().get(node.name()))
            .map(facts -> facts.labels().get(poolLabel))
            .orElse(""));
  }

  private static List<String> problems(Fleet.Member node, List<GpuFault> faults, Instant now) {
    List<String> problems = new ArrayList<>();
    for (GpuFault fault : faults) {
      problems.add(
          fault.message()
              + (fault.action().equals("Inspect")
                  ? " A reboot is not enough."
                  : " This began " + Cells.age(fault.firstSeen(), now) + " ago."));
    }
    NodeStatus report = node.report();
    if (report == null) {
      problems.add(Text.sentence(node.blindness()));
      return problems;
    }
    report
        .failedChecks()
        .forEach(check -> problems.add(Text.sentence(check.check() + ": " + check.reason())));
    report.blindSpots().forEach(spot -> problems.add(Text.sentence(spot.message())));
    ExporterScrape scrape = report.exporter();
    if (scrape != null && scrape.result() == ExporterScrape.Result.FAILING) {
      problems.add(Text.sentence(scrape.message()));
    }
    return problems;
  }

  /** Groups the nodes by who gets a GPU from NVIDIA_VISIBLE_DEVICES, the most exposed first. */
  public Map<VisibleDevicesExposure.Level, List<Row>> byExposure() {
    return rows.stream()
        .collect(groupingBy(row -> row.exposure().grantsTo(), TreeMap::new, toList()));
  }

  public NodeListing onlyProblems() {
    return new NodeListing(rows.stream().filter(row -> !row.why().isEmpty()).toList());
  }

  void printTable(Output output) {
    output.printRows(columns(), rows);
  }

  /** {@code leftOut} is how many GPU nodes the GpuMonitoring does not select. */
  void printJson(Output output, int leftOut) {
    output.printJson(new Document(leftOut, toJson()));
  }

  JsonNode toJson() {
    return columns().toJson(rows);
  }

  private Columns<Row> columns() {
    var columns = new Columns<Row>();
    columns.add("NODE", "node", Row::node);
    columns
        .add("POOL", "pool", Row::pool)
        .shortenToFit()
        .onlyIf(rows.stream().anyMatch(row -> !row.pool().isEmpty()));
    columns.addCell("GPUS", NodeListing::gpusCell);
    columns.addField("gpus", Row::knownGpus);
    columns.addField("workingGpus", Row::workingGpus);
    columns.add("HELD", "held", row -> row.cards().map(NodeCards::held).orElse(null));
    columns.add("FREE", "free", row -> row.cards().map(NodeCards::free).orElse(null));
    columns.add(
        "CORDONED",
        "cordoned",
        Row::cordoned,
        cordoned -> cordoned ? Colored.warning("yes") : "no");
    columns.add("HEALTH", "health", Row::health, NodeListing::healthCell);
    columns.add("SEEN", "coverage", Row::coverage, NodeListing::coverageCell);
    columns.add("MODEL", "model", row -> row.ofCards(NodeStatus.GpuSummary::model)).onlyWide();
    columns
        .add("DRIVER", "driverVersion", row -> row.ofCards(NodeStatus.GpuSummary::driverVersion))
        .onlyWide();
    columns
        .add("ILLEGAL", "illegalProcesses", row -> row.reported(NodeStatus::illegalProcessCount))
        .onlyWide();
    columns
        .add("ENV-GRANTS", "visibleDevices", Row::exposure, VisibleDevicesExposure::grantsTo)
        .onlyWide();
    columns.addCell("CONFIG-FILE", row -> row.exposure().file()).onlyWide();
    columns.add("WHY", "problems", Row::why, why -> String.join(" ", why)).wrapToFit();
    return columns;
  }

  private static @Nullable String gpusCell(Row row) {
    return row.knownGpus() == null
        ? null
        : Objects.toString(row.workingGpus(), "?") + "/" + row.gpus();
  }

  private static @Nullable Object healthCell(Result health) {
    return switch (health) {
      case PASS -> "pass";
      case FAIL -> Colored.error("fail");
      case UNKNOWN -> null;
    };
  }

  private static Object coverageCell(Coverage coverage) {
    return switch (coverage) {
      case FULL -> "yes";
      case PARTIAL -> Colored.warning("part");
      case NONE -> Colored.error("no");
    };
  }
}
