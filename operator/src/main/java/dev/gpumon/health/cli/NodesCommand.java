package dev.gpumon.health.cli;

import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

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
      "  gpumon nodes -o wide          with model, driver, cordon and how open each is"
    })
public final class NodesCommand implements Callable<Integer> {

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--problems",
      description =
          "Only nodes with a problem. It exits with 1 if there is one, or no GPU node at all.")
  boolean problems;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default), wide or json.")
  NodeListing.Format format = NodeListing.Format.TABLE;

  @Override
  public Integer call() {
    ClusterView view;
    try (KubernetesClient client = cluster.connect()) {
      view = ClusterView.read(client, StoredNodeReport.WHOLE, null);
    }
    NodeListing all = NodeListing.of(view, Instant.now());
    NodeListing shown = problems ? all.problems() : all;
    PrintWriter out = spec.commandLine().getOut();
    if (format == NodeListing.Format.JSON) {
      out.println(
          Documents.JSON
              .createObjectNode()
              .put("leftOut", view.fleet().leftOut())
              .set("nodes", shown.json())
              .toPrettyString());
    } else if (!shown.rows().isEmpty()) {
      shown.table(format == NodeListing.Format.WIDE).print(out, Main.colour(spec));
    } else {
      out.println(
          all.rows().isEmpty()
              ? "No GPU node was found."
              : "No problem on " + Cells.count(all.rows().size(), "GPU node") + ".");
    }
    if (view.fleet().leftOut() > 0) {
      Main.warn(spec.commandLine().getErr(), view.fleet().caveat().strip());
    }
    return problems && (all.rows().isEmpty() || !shown.rows().isEmpty()) ? 1 : 0;
  }
}
