package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.Prometheus.Sample;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Does what Grafana does with a dashboard's JSON, short of drawing it. */
public record GrafanaStandIn(Prometheus prometheus, Programs programs) {
  /** About as many as a chart is wide, in pixels. */
  private static final int POINTS = 1000;

  private static final long SCRAPE_SECONDS = 30;
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{?([a-z_]+)}?");

  /**
   * The dashboard gpumon-NAME over the hour before {@code end}. A variable that is not chosen is
   * All.
   */
  public Page open(String name, Instant end, Map<String, String> chosen) {
    return open(name, end, Duration.ofHours(1), chosen);
  }

  public Page open(String name, Instant end, Duration range, Map<String, String> chosen) {
    return open(Path.of("config/dashboards/gpumon-" + name + ".json"), end, range, chosen);
  }

  public Page open(Path file, Instant end, Duration range, Map<String, String> chosen) {
    JsonNode json = Documents.read(file).get(0);
    Map<String, String> values = new HashMap<>(Map.of("__range", range.toSeconds() + "s"));
    for (JsonNode variable : json.at("/templating/list")) {
      String key = variable.path("name").asText();
      values.put(key, chosen.getOrDefault(key, variable.path("allValue").asText()));
    }
    return new Page(this, json, end, range, values);
  }

  /** An open dashboard. */
  public record Page(
      GrafanaStandIn grafana,
      JsonNode json,
      Instant end,
      Duration range,
      Map<String, String> variables) {
    /** The panels that load at once. */
    public List<JsonNode> openPanels() {
      return json.path("panels").valueStream().filter(panel -> panel.has("targets")).toList();
    }

    public List<JsonNode> panels() {
      return json.findParents("targets");
    }

    /** Each query's result. */
    public List<List<Sample>> run(JsonNode panel) {
      return panel.path("targets").valueStream().map(target -> run(panel, target)).toList();
    }

    public List<Sample> run(JsonNode panel, JsonNode target) {
      long step = Math.max(15, range.toSeconds() / panel.path("maxDataPoints").asInt(POINTS));
      String query = fill(target.path("expr").asText(), step);
      try {
        return target.path("range").asBoolean()
            ? grafana.prometheus().range(query, end, range, step)
            : grafana.prometheus().query(query, end);
      } catch (IllegalStateException e) {
        throw new IllegalStateException(panel.path("title") + ": " + e.getMessage(), e);
      }
    }

    /** The titles of the marks on its charts. Their own step, 2 minutes, is only the least. */
    public List<String> annotations() {
      long step = Math.max(120, range.toSeconds() / POINTS);
      return json.at("/annotations/list")
          .valueStream()
          .flatMap(
              mark ->
                  grafana
                      .prometheus()
                      .range(fill(mark.path("expr").asText(), step), end, range, step)
                      .stream()
                      .map(sample -> legend(mark.path("titleFormat").asText(), sample)))
          .sorted()
          .toList();
    }

    /** Each as its title and what it says. */
    public List<String> emptyPanels() {
      return panels().stream()
          .filter(panel -> run(panel).stream().allMatch(List::isEmpty))
          .map(
              panel ->
                  panel.path("title").asText()
                      + ": "
                      + panel.at("/fieldConfig/defaults/noValue").asText())
          .toList();
    }

    /** Every panel as text: a table's rows, or each series' name and last value. */
    public String text() {
      List<JsonNode> tables =
          panels().stream().filter(panel -> panel.path("type").asText().equals("table")).toList();
      String input =
          Documents.JSON
              .valueToTree(
                  tables.stream()
                      .map(table -> Map.of("panel", table, "results", run(table)))
                      .toList())
              .toString();

      JsonNode rows =
          Kube.SERIALIZATION.unmarshal(
              grafana
                  .programs()
                  .run(
                      List.of(
                          "env",
                          "NODE_PATH=" + Programs.tool("grafana-data"),
                          Programs.tool("node"),
                          "e2e/src/main/js/tables.cjs"),
                      input),
              JsonNode.class);
      var out = new StringBuilder();
      for (JsonNode panel : panels()) {
        List<String> lines =
            tables.contains(panel)
                ? rows.path(tables.indexOf(panel)).valueStream().map(JsonNode::asText).toList()
                : series(panel);
        String unit = panel.at("/fieldConfig/defaults/unit").asText();
        out.append(panel.path("title").asText())
            .append(unit.isEmpty() ? "" : " [" + unit + "]")
            .append(
                lines.isEmpty()
                    ? ": (" + panel.at("/fieldConfig/defaults/noValue").asText() + ")"
                    : unit.isEmpty()
                        ? ":\n  " + String.join("\n  ", lines)
                        : ": " + String.join("; ", lines))
            .append('\n');
      }
      return out.toString();
    }

    private List<String> series(JsonNode panel) {
      List<List<Sample>> results = run(panel);
      return IntStream.range(0, results.size())
          .boxed()
          .flatMap(
              i ->
                  results.get(i).stream()
                      .map(
                          sample ->
                              renamed(
                                      panel,
                                      legend(
                                          panel.at("/targets/" + i + "/legendFormat").asText(),
                                          sample))
                                  + " = "
                                  + shown(panel, sample.value()))
                      .sorted())
          .toList();
    }

    private static String shown(JsonNode panel, double value) {
      String number =
          new BigDecimal(value, new MathContext(6)).stripTrailingZeros().toPlainString();
      return panel.path("type").asText().equals("state-timeline")
          ? panel.at("/fieldConfig/defaults/mappings/0/options/" + number + "/text").asText(number)
          : number;
    }

    /** The transformation renameByRegex, which matches the whole name. */
    private static String renamed(JsonNode panel, String name) {
      JsonNode options = panel.at("/transformations/0/options");
      return options.isMissingNode()
          ? name
          : name.replaceFirst(
              "^" + options.path("regex").asText() + "$", options.path("renamePattern").asText());
    }

    private static String legend(String format, Sample sample) {
      return Pattern.compile("\\{\\{(\\w+)}}")
          .matcher(format)
          .replaceAll(
              label -> Matcher.quoteReplacement(sample.labels().getOrDefault(label.group(1), "")));
    }

    private String fill(String text, long step) {
      Map<String, String> all = new HashMap<>(variables);
      all.put("__interval", step + "s");
      all.put("__interval_ms", String.valueOf(step * 1000));
      all.put("__rate_interval", Math.max(step + SCRAPE_SECONDS, 4 * SCRAPE_SECONDS) + "s");
      return VARIABLE
          .matcher(text)
          .replaceAll(
              use -> Matcher.quoteReplacement(requireNonNull(all.get(use.group(1)), use.group())));
    }
  }
}
