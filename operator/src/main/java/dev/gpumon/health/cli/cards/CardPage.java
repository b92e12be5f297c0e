package dev.gpumon.health.cli.cards;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.card.Incident;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Html;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.health.cards.RepeatRule;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The page for a vendor, from the template card.html. It leaves out who recorded a repair and what
 * they wrote, which may name a tenant.
 */
record CardPage(CardView card, Instant now) {

  void print(Output output) {
    List<Incident> incidents = card.record().incidents();
    long recent =
        incidents.stream()
            .filter(each -> each.started().isAfter(now.minus(RepeatRule.WINDOW)))
            .count();
    Map<String, @Nullable String> criteria = new LinkedHashMap<>();
    card.criteria().forEach(each -> criteria.put(each.criterion(), each.answer()));
    Html.printPage(
        output,
        CardPage.class,
        "card.html",
        Map.of(
            "title",
            Html.escape(card.title()),
            "time",
            CardColumns.minute(now),
            "headlines",
            Html.headline(String.valueOf(incidents.size()), "incidents")
                + Html.headline(String.valueOf(recent), "in the last 30 days")
                + Html.headline(Cells.amount(card.hoursLost(now)), "GPU hours lost"),
            "summary",
            Html.escape(summary(incidents)),
            "verdict",
            Html.escape(card.verdict()),
            "identity",
            facts(card.identity()),
            "criteria",
            facts(criteria),
            "counters",
            facts(card.counters()),
            "incidents",
            incidents.isEmpty()
                ? "<p>None is stored.</p>"
                : incidents.stream().map(this::incident).collect(joining("\n"))));
  }

  /** Why the vendor gets this page. The incidents are newest first. */
  private static String summary(List<Incident> incidents) {
    if (incidents.isEmpty()) {
      return "This card has had no incident.";
    }
    return "This card has had %s since %s UTC. The latest: %s"
        .formatted(
            Cells.count(incidents.size(), "incident"),
            CardColumns.minute(incidents.get(incidents.size() - 1).started()),
            CardColumns.symptoms(incidents.get(0)));
  }

  private static String facts(Map<String, @Nullable String> facts) {
    return facts.entrySet().stream()
        .map(
            fact ->
                "<dt>"
                    + Html.escape(fact.getKey())
                    + "<dd>"
                    + Html.escape(requireNonNullElse(fact.getValue(), "not reported")))
        .collect(joining("\n", "<dl>", "</dl>"));
  }

  private String incident(Incident incident) {
    String where =
        "In %s at %s, under driver %s."
            .formatted(
                incident.node(), incident.hardware().slot(), incident.hardware().driverVersion());
    String shared =
        card.record().shared().contains(incident.id())
            ? " Many other cards had it at the same time."
            : "";
    return "<section><h3>"
        + CardColumns.minute(incident.started())
        + " UTC: "
        + Html.escape(CardColumns.symptoms(incident))
        + "</h3>"
        + Html.paragraphs(List.of(where + " " + CardColumns.ending(incident, now) + shared))
        + incident.symptoms().stream()
            .flatMap(each -> Stream.ofNullable(each.line()))
            .map(line -> "<pre>" + Html.escape(line) + "</pre>")
            .collect(joining())
        + "</section>";
  }
}
