package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import java.util.List;
import java.util.function.UnaryOperator;

/** What a row of {@code gpumon top} stands for. */
enum TopGrouping {
  HOLDER,
  WORKLOAD,
  NAMESPACE,
  TEAM,
  NODE;

  /** The fields that name a row. */
  List<String> fields() {
    return this == WORKLOAD ? List.of("namespace", "workload") : List.of(Cells.lower(this));
  }

  /** Returns the values of {@link #fields}. All Slurm jobs together count as one namespace. */
  List<String> namesOf(TopRow row, UnaryOperator<String> teamOfNamespace) {
    String namespace = requireNonNullElse(row.held(GpuHolder::namespace), UsageRow.SLURM);
    return switch (this) {
      case WORKLOAD -> List.of(namespace, String.valueOf(row.<String>held(GpuHolder::workload)));
      case NAMESPACE -> List.of(namespace);
      case TEAM -> List.of(teamOfNamespace.apply(namespace));
      case NODE, HOLDER -> List.of(row.node());
    };
  }
}
