package dev.gpumon.health.cli;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.health.cli.cards.CardReader;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code gpumon nodes}: reads the nodes' reports, and prints them with {@link NodeListing}. */
@Command(
    name = "nodes",
    description = {
      "Shows which GPU nodes are unhealthy or not fully seen, and why.",
      "GPUS is how many work, out of how many the node has.",
      "ENV-GRANTS is who gets a GPU from NVIDIA_VISIBLE_DEVICES alone. CONFIG-FILE is the file that"
          + " says so."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon nodes --problems       only the nodes that have a problem",
      "  gpumon nodes gpu-12           one node's cards, holders, checks and history",
      "  gpumon nodes -o wide          more columns, such as model and driver"
    })
public final class NodesCommand implements Callable<Integer> {

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--problems",
      description =
          "Only nodes with a problem. It exits with 1 if there is one, or no GPU node at all.")
  boolean problems;

  @Parameters(paramLabel = "NODE", arity = "0..1", description = "Describes this one node.")
  @Nullable String node;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON);

  @Override
  public Integer call() {
    if (node != null) {
      return describe(node);
    }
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

  private int describe(String name) {
    Arguments.checkNodeName(name);
    try (KubernetesClient client = cluster.connect()) {
      Instant now = Instant.now();
      NodeListing fleet =
          NodeListing.of(ClusterView.read(client, StoredNodeReport.WHOLE, null), now);
      NodeListing.Row row =
          fleet.rows().stream()
              .filter(each -> each.node().equals(name))
              .findFirst()
              .orElseThrow(
                  () ->
                      new BadInputException(
                          "there is no GPU node named " + name + "; gpumon nodes lists them"));
      Result<List<CardRecord>> records = Result.of(() -> CardReader.all(client));
      new NodeDescription(fleet, row, records, now).print(output);
      if (records instanceof Result.Failed<?> failed) {
        return output.fail(ExitCodes.INCOMPLETE, "its history is not known: " + failed.cause());
      }
      return problems && !row.why().isEmpty() ? ExitCodes.NEGATIVE : ExitCodes.OK;
    }
  }
}
