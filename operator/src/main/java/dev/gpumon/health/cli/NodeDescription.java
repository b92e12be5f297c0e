package dev.gpumon.health.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus.GpuSummary;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.health.cli.cards.CardColumns;
import dev.gpumon.reconcile.Result;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What {@code gpumon nodes NODE} prints: one node's cards, holders, checks, faults and history.
 *
 * @param records all GpuCards, or why they are not known
 */
record NodeDescription(
    NodeListing fleet, NodeListing.Row row, Result<List<CardRecord>> records, Instant now) {

  private record Document(
      JsonNode node,
      @Nullable String usualDriverVersion,
      JsonNode cards,
      List<CheckResult> checks,
      JsonNode incidents) {}

  void print(Output output) {
    List<CardRecord> known = records.known().orElse(List.of());
    Columns<Incident> incidentColumns = CardColumns.ofIncidents(known, now);
    List<Incident> incidents =
        known.stream()
            .flatMap(record -> record.incidents().stream())
            .filter(
                each ->
                    each.node().equals(row.node())
                        || gpus().stream()
                            .anyMatch(gpu -> gpu.uuid().equals(each.hardware().uuid())))
            .sorted(Comparator.comparing(Incident::start).reversed())
            .toList();
    var alone = new NodeListing(List.of(row));
    if (output.format() == Format.JSON) {
      output.printJson(
          new Document(
              alone.toJson().get(0),
              usualDriver().orElse(null),
              cardColumns(incidents).toJson(gpus()),
              checks(),
              incidentColumns.toJson(incidents)));
      return;
    }
    alone.printTable(output);
    usualDriver()
        .ifPresent(
            usual ->
                output.printParagraph(
                    "It runs driver %s, and most nodes of its %s run %s."
                        .formatted(
                            driverOf(row).orElse(""),
                            row.pool().isEmpty() ? "model" : "pool",
                            usual)));
    section(output, cardColumns(incidents), gpus());
    var checks = new Columns<CheckResult>();
    checks.addCell("CHECK", CheckResult::check);
    checks.addCell(
        "RESULT",
        check ->
            check.result() == CheckResult.Result.FAIL
                ? Colored.error("fail")
                : check.result().id());
    checks.addCell("WHY", CheckResult::reason).wrapToFit();
    section(output, checks, checks());
    section(output, incidentColumns, incidents);
    if (incidents.isEmpty() && records.known().isPresent()) {
      output.println();
      output.println("No incident is stored for this node or its cards.");
    }
  }

  private static <R> void section(Output output, Columns<R> columns, List<R> rows) {
    if (!rows.isEmpty()) {
      output.println();
      output.printRows(columns, rows);
    }
  }

  private List<GpuSummary> gpus() {
    return row.report() == null ? List.of() : row.report().gpus();
  }

  /** The worst come first. */
  private List<CheckResult> checks() {
    return Stream.ofNullable(row.report())
        .flatMap(report -> Stream.ofNullable(report.health()))
        .flatMap(List::stream)
        .sorted(Comparator.comparing(CheckResult::result).reversed())
        .toList();
  }

  private Columns<GpuSummary> cardColumns(List<Incident> incidents) {
    var columns = new Columns<GpuSummary>();
    columns.add("GPU", "index", GpuSummary::index);
    columns.add("MODEL", "model", gpu -> requireNonNullElse(gpu.model(), ""), Cells::model);
    columns.add("SERIAL", "serial", GpuSummary::serial);
    columns.add("UUID", "uuid", GpuSummary::uuid).onlyWide();
    columns.add("DRIVER", "driverVersion", GpuSummary::driverVersion);
    columns.add(
        "INCIDENTS",
        "incidents",
        gpu ->
            records.known().isEmpty()
                ? null
                : incidents.stream()
                    .filter(each -> gpu.uuid().equals(each.hardware().uuid()))
                    .count());
    columns
        .<@Nullable List<String>>add(
            "HOLDERS",
            "holders",
            this::holders,
            names -> names == null ? "not known" : String.join(", ", names))
        .wrapToFit();
    return columns;
  }

  private @Nullable List<String> holders(GpuSummary gpu) {
    List<GpuHolder> holders = requireNonNull(row.report()).currentHolders();
    return holders == null
        ? null
        : holders.stream()
            .filter(holder -> holder.gpuUuid().equals(gpu.uuid()))
            .map(this::describe)
            .distinct()
            .toList();
  }

  private String describe(GpuHolder holder) {
    String name =
        holder.namespace() == null
            ? holder.workload()
            : holder.namespace() + "/" + holder.workload();
    return holder.idleSince() == null
        ? name
        : name + " (idle for " + Cells.age(holder.idleSince(), now) + ")";
  }

  /**
   * The driver that over half of its pool runs, or of its model if it has no pool, if its own is
   * another.
   */
  private Optional<String> usualDriver() {
    List<String> drivers =
        fleet.rows().stream()
            .filter(other -> groupOf(other).equals(groupOf(row)))
            .flatMap(other -> driverOf(other).stream())
            .toList();
    return driverOf(row)
        .flatMap(
            own ->
                drivers.stream()
                    .distinct()
                    .filter(
                        driver ->
                            !driver.equals(own)
                                && 2 * Collections.frequency(drivers, driver) > drivers.size())
                    .findFirst());
  }

  private static String groupOf(NodeListing.Row node) {
    return node.pool().isEmpty() ? firstGpu(node).map(GpuSummary::model).orElse("") : node.pool();
  }

  private static Optional<String> driverOf(NodeListing.Row node) {
    return firstGpu(node).map(GpuSummary::driverVersion);
  }

  private static Optional<GpuSummary> firstGpu(NodeListing.Row node) {
    return Stream.ofNullable(node.report()).flatMap(report -> report.gpus().stream()).findFirst();
  }
}
