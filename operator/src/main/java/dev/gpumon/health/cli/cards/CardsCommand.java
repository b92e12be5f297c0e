package dev.gpumon.health.cli.cards;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.health.cards.Reliability;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon cards}: prints a {@link CardRanking}. It needs no operator, since history outlives
 * one.
 */
@Command(
    name = "cards",
    description = {
      "Ranks cards and nodes by their incidents, and gives the fleet's failure rate.",
      "JOBS are the workloads that were hit, and LOST is in GPU hours. A shared incident is one"
          + " that many cards had together.",
      "PER-1000 is incidents per 1,000 node-days. DOWN is the time with a fault, and BETWEEN is the"
          + " mean time between one node's incidents. Both are in node-days."
    },
    footerHeading = "%nExample:%n",
    footer = "  gpumon cards --since 90d")
public final class CardsCommand implements Runnable {

  private static final int TABLE_ROWS = 20;

  private record Document(String since, JsonNode cards, JsonNode nodes, JsonNode rates) {}

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(names = "--since", paramLabel = "D", description = "How far to look back (default: 30d).")
  String since = "30d";

  @Option(names = "--all", description = "Every card and node in a table, and not the worst 20.")
  boolean all;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON, Format.CSV);

  @Override
  public void run() {
    Instant now = Instant.now();
    Instant from = now.minus(Durations.parse("--since", since));
    CardRanking ranking;
    try (KubernetesClient client = cluster.connect()) {
      var records = CompletableFuture.supplyAsync(() -> CardReader.all(client));
      Map<String, NodeStatus> reports = CardReader.reports(client, output);
      ranking = CardRanking.of(ClusterView.await(records), reports, from, now);
    }
    switch (output.format()) {
      case JSON ->
          output.printJson(
              new Document(
                  Timestamps.format(from),
                  CardColumns.ofCards(now).toJson(ranking.cards()),
                  CardColumns.ofNodes(now).toJson(ranking.nodes()),
                  CardColumns.ofRates().toJson(ranking.rates())));
      case CSV -> output.printRows(CardColumns.ofCards(now), ranking.cards());
      default -> printTables(ranking, now);
    }
  }

  private void printTables(CardRanking ranking, Instant now) {
    Reliability fleet = ranking.rates().get(0).figures();
    if (ranking.nodes().isEmpty()) {
      output.println(
          fleet.nodeDays() > 0
              ? "No incident in the last %s, in %s node-days that were watched."
                  .formatted(since, Cells.amount(fleet.nodeDays()))
              : "No incident is stored for the last %s, but no agent keeps a history either."
                  .formatted(since));
      return;
    }
    printWorst(CardColumns.ofCards(now), ranking.cards(), "cards");
    printWorst(CardColumns.ofNodes(now), ranking.nodes(), "nodes");
    output.printRows(CardColumns.ofRates(), ranking.rates());
    output.println();
    output.println(
        "This is the last "
            + since
            + ". The rates cover the nodes that exist now, for as long as gpumon has watched"
            + " them.");
  }

  private void printWorst(
      Columns<CardRanking.Row> columns, List<CardRanking.Row> rows, String what) {
    if (rows.isEmpty()) {
      return;
    }
    List<CardRanking.Row> shown = all ? rows : rows.stream().limit(TABLE_ROWS).toList();
    output.printRows(columns, shown);
    if (shown.size() < rows.size()) {
      output.println(
          "These are %d of %d %s. For all, add --all.".formatted(shown.size(), rows.size(), what));
    }
    output.println();
  }
}
