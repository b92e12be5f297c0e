package dev.gpumon.health.cli.cards;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.card.MemoryCounters;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.health.cards.ReturnCriterion;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code gpumon card}: prints one card's history as text, JSON or a page for its vendor. */
@Command(
    name = "card",
    description = "Shows one card's history, and whether it meets the criteria for a return.",
    footerHeading = "%nExample:%n",
    footer = "  gpumon card gpu-12/1 -o html > card.html   a page for the vendor")
public final class CardCommand implements Runnable {

  private record Document(
      Incident.Hardware card,
      @Nullable String node,
      boolean repeatOffender,
      MemoryCounters memory,
      List<ReturnCriterion> returnCriteria,
      JsonNode incidents,
      List<CardRecord.Inspection> inspections) {}

  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output(Format.TEXT, Format.JSON, Format.HTML);

  @Parameters(paramLabel = "ID", description = "A UUID, a serial number, or NODE/INDEX.")
  String id = "";

  @Override
  public void run() {
    CardView card;
    try (KubernetesClient client = cluster.connect()) {
      card = CardView.find(id, CardReader.all(client), CardReader.reports(client, output));
    }
    Instant now = Instant.now();
    CardRecord record = card.record();
    Columns<Incident> columns = CardColumns.ofIncidents(List.of(record), now);
    switch (output.format()) {
      case JSON ->
          output.printJson(
              new Document(
                  card.hardware(),
                  card.node(),
                  record.heldFor() != null,
                  card.memory(),
                  card.criteria(),
                  columns.toJson(record.incidents()),
                  record.inspections()));
      case HTML -> new CardPage(card, now).print(output);
      default -> printText(card, columns, now);
    }
  }

  private void printText(CardView card, Columns<Incident> columns, Instant now) {
    CardRecord record = card.record();
    output.printParagraph(
        "%s: %s, %s GPU hours lost.%s"
            .formatted(
                card.title(),
                Cells.count(record.incidents().size(), "incident"),
                Cells.amount(card.hoursLost(now)),
                record.heldFor() == null
                    ? ""
                    : " It is a repeat offender, and counts as broken until you run gpumon"
                        + " clear."));
    output.println();
    var table = new Table();
    card.identity().forEach(table::row);
    card.counters()
        .forEach(
            (name, value) -> Optional.ofNullable(value).ifPresent(known -> table.row(name, known)));
    card.criteria().forEach(each -> table.row(each.criterion(), each.answer()));
    output.print(table);
    output.println();
    if (!record.incidents().isEmpty()) {
      output.printRows(columns, record.incidents());
      output.println();
    }
    record
        .inspections()
        .forEach(
            each ->
                output.printParagraph(
                    "An inspection was recorded at "
                        + each.time()
                        + ". "
                        + CardColumns.signed(each.by(), each.note())));
    output.printParagraph(card.verdict());
  }
}
