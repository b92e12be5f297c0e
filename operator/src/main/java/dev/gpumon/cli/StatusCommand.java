package dev.gpumon.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeStatus.Coverage;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.util.Objects;
import java.util.Optional;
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
    try (KubernetesClient client = cluster.connect()) {
      ClusterView view = ClusterView.read(client);
      print(
          view,
          OperatorPulse.trouble(client, view.resource().namespace()),
          spec.commandLine().getOut());
    }
  }

  /** Nodes and findings are read afresh, so they are true even while the operator is down. */
  static void print(ClusterView view, Optional<String> operatorTrouble, PrintWriter out) {
    operatorTrouble.ifPresent(
        why ->
            out.println(
                "The operator is not running: "
                    + Text.printable(why)
                    + ". Look at Deployment "
                    + Names.OPERATOR
                    + "."
                    + System.lineSeparator()));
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
    GpuMonitoringStatus status = view.resource().status();
    if (status != null && status.exporter() != null && status.exporter().version() != null) {
      summary.row(
          "dcgm-exporter", status.exporter().version() + " in " + status.exporter().namespace());
    }
    summary.print(out);
    out.println();
    if (operatorTrouble.isPresent()) {
      out.println("The conditions are what the operator last wrote, and may no longer hold.");
    } else if (status == null
        || !Objects.equals(status.observedGeneration(), view.resource().generation())) {
      out.println("The operator has not acted on the current spec yet.");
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
                      operatorTrouble.isPresent()
                          ? "was " + condition.getStatus()
                          : condition.getStatus(),
                      Text.printable(requireNonNullElse(condition.getMessage(), ""), 600)));
      conditions.print(out);
    }
  }
}
