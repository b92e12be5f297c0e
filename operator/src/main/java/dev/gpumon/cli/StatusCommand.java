package dev.gpumon.cli;

import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeStatus.Coverage;
import dev.gpumon.support.Text;
import java.io.PrintWriter;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(name = "status", description = "Explains the state of the install.")
final class StatusCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public void run() {
    print(ClusterView.read(cluster), spec.commandLine().getOut());
  }

  /** Nodes and findings are read afresh, so they are true even while the operator is down. */
  static void print(ClusterView view, PrintWriter out) {
    Fleet fleet = view.fleet();
    Integer illegal = fleet.illegalProcesses();
    boolean whole = !fleet.nodes().isEmpty() && fleet.blindSpots().isEmpty();
    var summary = new Table();
    summary.row(
        "GPU nodes",
        "%d: %d fully seen, %d partly, %d not at all"
            .formatted(
                fleet.nodes().size(),
                fleet.count(Coverage.FULL),
                fleet.count(Coverage.PARTIAL),
                fleet.count(Coverage.NONE)));
    fleet.blindSpots().stream().limit(5).forEach(gap -> summary.row("Blind spot", gap));
    summary.row("GPUs", fleet.gpus());
    summary.row(
        "Illegal processes",
        illegal == null
            ? "not known"
            : illegal
                + (whole ? "" : " on what is seen")
                + (illegal > 0 ? "; gpumon ps lists them" : ""));
    GpuMonitoringStatus status = view.resource().getStatus();
    if (status != null && status.exporter() != null && status.exporter().version() != null) {
      summary.row(
          "dcgm-exporter", status.exporter().version() + " in " + status.exporter().namespace());
    }
    summary.print(out);
    out.println();
    if (status == null
        || !Objects.equals(
            status.observedGeneration(), view.resource().getMetadata().getGeneration())) {
      out.println(
          "The operator has not acted on the current spec. Is Deployment "
              + Names.OPERATOR
              + " running?");
    }
    if (status != null && status.conditions() != null) {
      var conditions = new Table();
      conditions.row("CONDITION", "STATUS", "MESSAGE");
      status
          .conditions()
          .forEach(
              condition ->
                  conditions.row(
                      condition.getType(),
                      condition.getStatus(),
                      Text.printable(condition.getMessage(), 400)));
      conditions.print(out);
    }
  }
}
