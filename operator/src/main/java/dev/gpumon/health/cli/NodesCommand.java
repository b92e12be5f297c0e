package dev.gpumon.health.cli;

import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code gpumon nodes}: reads the nodes' reports, and prints them with {@link NodeListing}. */
@Command(
    name = "nodes",
    description = {
      "Shows which GPU nodes are sick or unseen, and why.",
      "GPUS is how many work, out of how many the node has.",
      "ENV-GRANTS is who gets a GPU from NVIDIA_VISIBLE_DEVICES alone, going by the file beside it."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon nodes --problems       only those that need someone",
      "  gpumon nodes -o wide          with model, driver and how open each is"
    })
public final class NodesCommand implements Callable<Integer> {

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--problems",
      description =
          "Only nodes with a problem. It exits with 1 if there is one, or no GPU node at all.")
  boolean problems;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON);

  @Override
  public Integer call() {
    ClusterView view;
    try (KubernetesClient client = cluster.connect()) {
      view = ClusterView.read(client, StoredNodeReport.WHOLE, null);
    }
    NodeListing all = NodeListing.of(view, Instant.now());
    NodeListing shown = problems ? all.onlyProblems() : all;
    if (output.format() == Format.JSON) {
      shown.printJson(output, view.fleet().leftOut());
    } else if (all.rows().isEmpty()) {
      output.println("No GPU node was found.");
    } else if (shown.rows().isEmpty()) {
      output.println("No problem on " + Cells.count(all.rows().size(), "GPU node") + ".");
    } else {
      shown.printTable(output);
    }
    if (view.fleet().leftOut() > 0) {
      output.warn(view.fleet().caveat().strip());
    }
    boolean allWell = shown.rows().isEmpty() && !all.rows().isEmpty();
    return problems && !allWell ? ExitCodes.NEGATIVE : ExitCodes.OK;
  }
}
