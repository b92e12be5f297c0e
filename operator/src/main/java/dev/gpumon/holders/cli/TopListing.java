package dev.gpumon.holders.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Csv;
import dev.gpumon.base.terminal.Json;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.base.terminal.Table.Tinted;
import dev.gpumon.holders.cli.TopView.Row;
import dev.gpumon.holders.cli.TopView.Sum;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Prints {@link TopView}. */
public record TopListing(TopView holdings, boolean byNamespace, Instant now) {

  public enum Format {
    TABLE,
    WIDE,
    JSON,
    CSV
  }

  public void print(Format format, PrintWriter out, boolean colour) {
    switch (format) {
      case JSON -> out.println(json().toPrettyString());
      case CSV -> {
        if (byNamespace) {
          Csv.print(sumFields(), holdings.byNamespace(), out);
        } else {
          Csv.print(rowFields(), holdings.rows(), out);
        }
      }
      default -> {
        if (!holdings.rows().isEmpty()) {
          (byNamespace ? sums() : rows(format == Format.WIDE)).print(out, colour);
        }
        out.println(summary());
      }
    }
  }

  private Table rows(boolean wide) {
    Map<String, Function<Row, @Nullable Object>> columns = new LinkedHashMap<>();
    columns.put("NODE", Row::node);
    columns.put("GPU", row -> Cells.gpu(row.gpuIndex(), row.gpuInstance()));
    Map<String, String> models = new HashMap<>();
    columns.put(
        "MODEL", row -> wide ? row.model() : models.computeIfAbsent(row.model(), Cells::model));
    columns.put(
        "HOLDER",
        row ->
            row.held(
                holder ->
                    (holder.namespace() == null ? "" : holder.namespace() + "/")
                        + holder.workload()));
    columns.put("HELD", row -> Cells.age(row.held(GpuHolder::since), now));
    columns.put("UTIL", row -> Cells.percent(row.utilization()));
    columns.put(
        "MEMORY",
        row -> row.held(holder -> Cells.memory(row.usedMemoryBytes(), holder.memoryBytes())));
    columns.put("IDLE", row -> row.held(this::idle));
    columns.put("INTRUDERS", row -> row.intruders() == 0 ? null : Tinted.bad(row.intruders()));
    if (wide) {
      columns.put("SHARE", row -> row.held(holder -> Cells.number(holder.share(), 2)));
      columns.put("POD", row -> row.held(GpuHolder::pod));
      columns.put("UUID", Row::gpuUuid);
      return Table.of(columns, holdings.rows());
    }
    return Table.of(columns, holdings.rows()).shortening("NODE", "MODEL", "HOLDER");
  }

  private @Nullable Object idle(GpuHolder holder) {
    String age = Cells.age(holder.idleSince(), now);
    return age != null ? Tinted.doubtful(age) : holder.measured() ? null : "?";
  }

  private Table sums() {
    Map<String, Function<Sum, @Nullable Object>> columns = new LinkedHashMap<>();
    columns.put("NAMESPACE", Sum::namespace);
    columns.put("GPUS", sum -> Cells.number(sum.heldGpus(), 2));
    columns.put("UTIL", sum -> Cells.percent(sum.utilization()));
    columns.put("MEMORY", sum -> Cells.memory(sum.usedMemoryBytes(), sum.memoryBytes()));
    columns.put(
        "IDLE",
        sum -> sum.idleGpus() == 0 ? null : Tinted.doubtful(Cells.number(sum.idleGpus(), 2)));
    columns.put("INTRUDERS", sum -> sum.intruders() == 0 ? null : Tinted.bad(sum.intruders()));
    return Table.of(columns, holdings.byNamespace()).shortening("NAMESPACE");
  }

  private String summary() {
    TopView.Totals all = holdings.totals();
    if (all != null) {
      return "%s: %d held (%d idle), %d free, %d unhealthy, %d unseen%s"
          .formatted(
              Cells.count(all.gpus(), "GPU"),
              all.held(),
              all.idle(),
              all.free(),
              all.unhealthy(),
              all.unseen(),
              all.uncountedNodes() == 0
                  ? ""
                  : "; not counted: the GPUs of "
                      + Cells.count(all.uncountedNodes(), "unseen node"));
    }
    Sum listed = Sum.of("", holdings.rows());
    return holdings.rows().isEmpty()
        ? "No holder is listed."
        : "GPUs listed: "
            + Cells.number(listed.heldGpus(), 2)
            + " ("
            + Cells.number(listed.idleGpus(), 2)
            + " idle)";
  }

  private static Map<String, Function<Row, @Nullable Object>> rowFields() {
    Map<String, Function<Row, @Nullable Object>> fields = new LinkedHashMap<>();
    fields.put("node", Row::node);
    fields.put("gpuIndex", Row::gpuIndex);
    fields.put("gpuInstance", Row::gpuInstance);
    fields.put("gpuUuid", Row::gpuUuid);
    fields.put("model", Row::model);
    fields.put("namespace", row -> row.held(GpuHolder::namespace));
    fields.put("workload", row -> row.held(GpuHolder::workload));
    fields.put("pod", row -> row.held(GpuHolder::pod));
    fields.put("share", row -> row.held(GpuHolder::share));
    fields.put("since", row -> row.held(GpuHolder::since));
    fields.put("idleSince", row -> row.held(GpuHolder::idleSince));
    fields.put("measured", row -> row.held(GpuHolder::measured));
    fields.put("utilization", Row::utilization);
    fields.put("usedMemoryBytes", Row::usedMemoryBytes);
    fields.put("memoryBytes", row -> row.held(GpuHolder::memoryBytes));
    fields.put("intruders", Row::intruders);
    return fields;
  }

  private static Map<String, Function<Sum, @Nullable Object>> sumFields() {
    Map<String, Function<Sum, @Nullable Object>> fields = new LinkedHashMap<>();
    fields.put("namespace", Sum::namespace);
    fields.put("heldGpus", Sum::heldGpus);
    fields.put("idleGpus", Sum::idleGpus);
    fields.put("utilization", Sum::utilization);
    fields.put("usedMemoryBytes", Sum::usedMemoryBytes);
    fields.put("memoryBytes", Sum::memoryBytes);
    fields.put("intruders", Sum::intruders);
    return fields;
  }

  private ObjectNode json() {
    ObjectNode root = Documents.JSON.createObjectNode();
    if (byNamespace) {
      root.set("namespaces", Json.of(sumFields(), holdings.byNamespace()));
    } else {
      root.set("holders", Json.of(rowFields(), holdings.rows()));
    }
    root.set("totals", Documents.JSON.valueToTree(holdings.totals()));
    holdings.gaps().forEach(root.putArray("blindSpots")::add);
    return root;
  }
}
