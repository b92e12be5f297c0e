package dev.gpumon.health.cli.cards;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.health.cli.cards.CardRanking.Rate;
import dev.gpumon.health.cli.cards.CardRanking.Row;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables of {@code gpumon cards}, {@code gpumon card} and {@code gpumon nodes NODE}. */
public final class CardColumns {

  private CardColumns() {}

  static Columns<Row> ofCards(Instant now) {
    var columns = new Columns<Row>();
    columns.addCell("CARD", row -> place(row.latest())).shortenToFit();
    columns.addField("node", row -> row.latest().node());
    columns.addField("index", row -> row.latest().hardware().index());
    columns.add("MODEL", "model", row -> row.latest().hardware().model(), Cells::model);
    columns.add("SERIAL", "serial", row -> row.latest().hardware().serial());
    columns.add("UUID", "uuid", row -> row.latest().hardware().uuid()).onlyWide();
    return withFigures(columns, now);
  }

  static Columns<Row> ofNodes(Instant now) {
    var columns = new Columns<Row>();
    columns.add("NODE", "node", row -> row.latest().node()).shortenToFit();
    return withFigures(columns, now);
  }

  private static Columns<Row> withFigures(Columns<Row> columns, Instant now) {
    columns.addCell(
        "INCIDENTS",
        row -> row.incidents().size() + (row.shared() > 0 ? " (" + row.shared() + " shared)" : ""));
    columns.addField("incidents", row -> row.incidents().size());
    columns.addField("sharedIncidents", Row::shared);
    columns.add(
        "JOBS", "jobsHit", row -> row.incidents().stream().mapToInt(Incident::jobsHit).sum());
    columns.add("LOST", "gpuHoursLost", row -> hundredths(row.hoursLost()), Cells::amount);
    columns.add(
        "LAST", "lastIncident", row -> row.latest().started(), time -> Cells.age(time, now));
    columns.add(
        "STATE",
        "state",
        Row::state,
        state -> state.matches("repaired|removed") ? state : Colored.error(state));
    return columns;
  }

  static Columns<Rate> ofRates() {
    var columns = new Columns<Rate>();
    columns.add("BY", "by", Rate::by);
    columns.add("NAME", "name", Rate::name).shortenToFit();
    columns.add("INCIDENTS", "incidents", rate -> rate.figures().incidents());
    columns.add(
        "NODE-DAYS", "nodeDays", rate -> hundredths(rate.figures().nodeDays()), Cells::amount);
    columns.add(
        "DOWN", "nodeDaysDown", rate -> hundredths(rate.figures().nodeDaysDown()), Cells::amount);
    columns.addField("perThousandNodeDays", rate -> rate.figures().perThousandNodeDays());
    columns.addCell("PER-1000", rate -> amount(rate.figures().perThousandNodeDays()));
    columns.addField("nodeDaysBetween", rate -> rate.figures().nodeDaysBetween());
    columns.addCell("BETWEEN", rate -> amount(rate.figures().nodeDaysBetween()));
    return columns;
  }

  /** {@code records} are those that the incidents come from. */
  public static Columns<Incident> ofIncidents(List<CardRecord> records, Instant now) {
    Predicate<Incident> shared =
        incident -> records.stream().anyMatch(record -> record.shared().contains(incident.id()));
    var columns = new Columns<Incident>();
    columns.add("BEGAN (UTC)", "start", Incident::started, CardColumns::minute);
    columns.addCell("WHERE", CardColumns::place).shortenToFit();
    columns.addField("node", Incident::node);
    columns.addField("hardware", Incident::hardware);
    columns.addCell("DRIVER", each -> each.hardware().driverVersion());
    columns.add("JOBS", "jobsHit", Incident::jobsHit);
    columns.add("LOST", "gpuHoursLost", each -> hundredths(each.hoursLost(now)), Cells::amount);
    columns.addField("symptoms", Incident::symptoms);
    columns.addField("shared", shared::test);
    columns.addField("end", Incident::end);
    columns
        .addCell(
            "WHAT",
            each ->
                Stream.of(
                        symptoms(each),
                        shared.test(each) ? "Many cards had it at the same time." : "",
                        ending(each, now),
                        author(each.end()))
                    .filter(sentence -> !sentence.isEmpty())
                    .collect(joining(" ")))
        .wrapToFit();
    return columns;
  }

  static String place(Incident incident) {
    return incident.node()
        + (incident.hardware().index() == null ? "" : "/" + incident.hardware().index());
  }

  static String symptoms(Incident incident) {
    return incident.symptoms().stream().map(Incident.Symptom::message).collect(joining(" "));
  }

  static String ending(Incident incident, Instant now) {
    String length = Durations.rounded(Duration.between(incident.started(), incident.until(now)));
    Incident.End end = incident.end();
    return switch (end == null ? "" : end.how()) {
      case "" -> "It has lasted " + length + " so far.";
      case Incident.End.CLEARED -> "A repair was recorded after " + length + ".";
      case "Reboot" -> "It lasted " + length + ", until a reboot.";
      case "Replaced" -> "The card was replaced after " + length + ".";
      case Incident.End.GONE -> "The node or the card was gone after " + length + ".";
      default -> "It recovered after " + length + ".";
    };
  }

  private static String author(Incident.@Nullable End end) {
    return end == null || !end.how().equals(Incident.End.CLEARED)
        ? ""
        : signed(end.by(), requireNonNullElse(end.note(), ""));
  }

  static String signed(@Nullable String by, String note) {
    return "By "
        + requireNonNullElse(by, "an unknown user")
        + (note.isEmpty() ? "." : ": \"" + note + "\"");
  }

  static String minute(Instant time) {
    return DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm", Locale.ROOT)
        .format(time.atOffset(ZoneOffset.UTC));
  }

  private static @Nullable String amount(@Nullable Double value) {
    return value == null ? null : Cells.amount(value);
  }

  private static double hundredths(double value) {
    return Math.round(100 * value) / 100.0;
  }
}
