package dev.gpumon.health.cli;

import static dev.gpumon.verdict.Verdict.UNKNOWN;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Json;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.base.terminal.Table.Tinted;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.cli.ClusterView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What nodes prints. */
public record NodeListing(List<Row> rows) {

  enum Format {
    TABLE,
    WIDE,
    JSON
  }

  /**
   * One GPU node.
   *
   * @param report null unless it is believed
   * @param why a sentence for each problem
   */
  public record Row(
      String node,
      int gpus,
      @Nullable Integer workingGpus,
      Result health,
      Coverage coverage,
      List<String> why,
      @Nullable NodeStatus report,
      @Nullable NodeFacts facts) {

    boolean hasProblem() {
      return !why.isEmpty();
    }

    <T> @Nullable T reported(Function<NodeStatus, @Nullable T> field) {
      return report == null ? null : field.apply(report);
    }

    @Nullable String ofCards(Function<NodeStatus.GpuSummary, String> field) {
      return reported(
          status -> status.gpus().stream().map(field).distinct().collect(joining(", ")));
    }

    public VisibleDevicesExposure openness() {
      return requireNonNullElse(
          reported(NodeStatus::visibleDevices),
          VisibleDevicesExposure.unknown(null, "The agent does not say."));
    }

    boolean cordoned() {
      return facts != null && facts.marks().cordon() != NodeMarks.Cordon.NONE;
    }
  }

  public static NodeListing of(ClusterView view, Instant now) {
    return new NodeListing(
        view.fleet().nodes().stream().map(node -> row(view, node, now)).toList());
  }

  /** The most open first. */
  public Map<VisibleDevicesExposure.Level, List<Row>> byOpenness() {
    return rows.stream()
        .collect(groupingBy(row -> row.openness().grantsTo(), TreeMap::new, toList()));
  }

  public NodeListing problems() {
    return new NodeListing(rows.stream().filter(Row::hasProblem).toList());
  }

  private static Row row(ClusterView view, Fleet.Member node, Instant now) {
    NodeStatus report = node.report();
    // Silence clears no fault.
    List<GpuFault> faults =
        Optional.ofNullable(view.reports().get(node.name()))
            .map(NodeStatus::faults)
            .orElse(List.of());
    List<String> why = new ArrayList<>();
    faults.forEach(
        fault ->
            why.add(
                fault.message() + " It was found " + Cells.age(fault.firstSeen(), now) + " ago."));
    if (report == null) {
      why.add(Text.sentence(node.blindness()));
    } else {
      report
          .failedChecks()
          .forEach(check -> why.add(Text.sentence(check.check() + ": " + check.reason())));
      report.blindSpots().forEach(spot -> why.add(Text.sentence(spot.message())));
      Optional.ofNullable(report.exporter())
          .filter(scrape -> scrape.result() == ExporterScrape.Result.FAILING)
          .ifPresent(scrape -> why.add(Text.sentence(scrape.message())));
    }
    int gpus = view.cards(node.name());
    return new Row(
        node.name(),
        gpus,
        report == null || report.coverage() == Coverage.NONE
            ? null
            : Math.max(0, gpus - ClusterView.broken(report).size()),
        NodeStatus.judge(node.coverage(), report == null ? null : report.health(), faults),
        node.coverage(),
        why,
        report,
        view.nodes().get(node.name()));
  }

  public Table table(boolean wide) {
    Map<String, Function<Row, @Nullable Object>> columns = new LinkedHashMap<>();
    columns.put("NODE", Row::node);
    columns.put(
        "GPUS",
        row ->
            row.gpus() == 0 && row.workingGpus() == null
                ? null
                : Objects.toString(row.workingGpus(), "?") + "/" + row.gpus());
    columns.put(
        "HEALTH",
        row ->
            switch (row.health()) {
              case PASS -> "pass";
              case FAIL -> Tinted.bad("fail");
              case UNKNOWN -> null;
            });
    columns.put(
        "SEEN",
        row ->
            switch (row.coverage()) {
              case FULL -> "yes";
              case PARTIAL -> Tinted.doubtful("part");
              case NONE -> Tinted.bad("no");
            });
    if (wide) {
      columns.put("MODEL", row -> row.ofCards(NodeStatus.GpuSummary::model));
      columns.put("DRIVER", row -> row.ofCards(NodeStatus.GpuSummary::driverVersion));
      columns.put("ILLEGAL", row -> row.reported(NodeStatus::illegalProcessCount));
      columns.put("CORDONED", row -> row.cordoned() ? "yes" : "no");
      columns.put("ENV-GRANTS", row -> row.openness().grantsTo());
      columns.put("GOING-BY", row -> row.openness().file());
    }
    columns.put("WHY", row -> String.join(" ", row.why()));
    Table table = Table.of(columns, rows);
    return wide ? table : table.wrapping();
  }

  ArrayNode json() {
    Map<String, Function<Row, @Nullable Object>> fields = new LinkedHashMap<>();
    fields.put("node", Row::node);
    fields.put("gpus", row -> row.gpus() == 0 && row.workingGpus() == null ? null : row.gpus());
    fields.put("workingGpus", Row::workingGpus);
    fields.put("health", Row::health);
    fields.put("coverage", Row::coverage);
    fields.put("model", row -> row.ofCards(NodeStatus.GpuSummary::model));
    fields.put("driverVersion", row -> row.ofCards(NodeStatus.GpuSummary::driverVersion));
    fields.put("illegalProcesses", row -> row.reported(NodeStatus::illegalProcessCount));
    fields.put("cordoned", Row::cordoned);
    fields.put("visibleDevices", Row::openness);
    fields.put("problems", Row::why);
    return Json.of(fields, rows);
  }
}
