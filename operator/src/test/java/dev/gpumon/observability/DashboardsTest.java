package dev.gpumon.observability;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks the dashboards' JSON against the list of required panels and Grafana's schemas. */
class DashboardsTest {
  static Stream<Named<JsonNode>> dashboards() {
    return Dashboards.ALL.stream()
        .map(
            each ->
                Named.of(each.uid(), Kube.SERIALIZATION.unmarshal(each.json(), JsonNode.class)));
  }

  @ParameterizedTest
  @MethodSource("dashboards")
  void itHasEveryRequiredPanel(JsonNode dashboard) throws IOException {
    List<String> found =
        new ArrayList<>(
            dashboard.findParents("targets").stream()
                .map(panel -> panel.path("title").asText())
                .toList());
    assertThat(Reference.table("spec/panels.tsv"))
        .filteredOn(line -> line.get("dashboard").equals(dashboard.path("title").asText()))
        .isNotEmpty()
        .allMatch(line -> found.remove(line.get("panel")));
  }

  @ParameterizedTest
  @MethodSource("dashboards")
  void everyCountThatCanBeColouredLeadsToAPanelThatExists(JsonNode dashboard) {
    assertThat(dashboard.findParents("gridPos"))
        .extracting(panel -> panel.get("id").asInt())
        .doesNotHaveDuplicates();
    assertThat(dashboard.findParents("targets"))
        .filteredOn(
            panel ->
                panel.path("type").asText().equals("stat")
                    && panel.toString().matches(".*\"(red|orange)\".*"))
        .allSatisfy(
            panel ->
                assertThat(panel.findValuesAsText("url"))
                    .as(panel.path("title").asText())
                    .isNotEmpty());
    for (String url : dashboard.findValuesAsText("url")) {
      JsonNode target =
          dashboards()
              .map(Named::getPayload)
              .filter(each -> url.startsWith("/d/" + each.path("uid").asText() + "?"))
              .findFirst()
              .orElseThrow();
      assertThat(url).contains("${__url_time_range}");
      assertThat(matches("viewPanel=(\\d+)", url))
          .isSubsetOf(
              target.findParents("targets").stream()
                  .map(panel -> panel.path("id").asText())
                  .toList());
      assertThat(matches("var-(\\w+)=", url))
          .isSubsetOf(target.at("/templating/list").findValuesAsText("name"));
    }
  }

  private static List<String> matches(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().map(match -> match.group(1)).toList();
  }

  @ParameterizedTest
  @MethodSource("dashboards")
  void everyTableIsSortedByItsOwnColumnsAndFitsASmallScreen(JsonNode dashboard) {
    assertThat(dashboard.findParents("targets"))
        .filteredOn(panel -> panel.path("type").asText().equals("table"))
        .isNotEmpty()
        .allSatisfy(
            table -> {
              JsonNode columns = table.at("/fieldConfig/overrides");
              List<Integer> widths =
                  columns.findValues("properties").stream()
                      .flatMap(JsonNode::valueStream)
                      .filter(each -> each.path("id").asText().matches("custom.(w|minW)idth"))
                      .map(each -> each.path("value").asInt())
                      .toList();
              assertThat(table.at("/options/sortBy").findValuesAsText("displayName"))
                  .isNotEmpty()
                  .isSubsetOf(
                      columns.findValues("matcher").stream()
                          .map(each -> each.path("options").asText())
                          .toList());
              assertThat(widths)
                  .as(table.path("title").asText())
                  .hasSize(columns.size())
                  .allMatch(width -> width >= 50);
              assertThat(widths.stream().mapToInt(width -> width).sum())
                  .isLessThan(1366 * table.at("/gridPos/w").asInt() / 24);
            });
  }

  @ParameterizedTest
  @MethodSource("dashboards")
  void panelsExplainThemselvesAndFitTheGrid(JsonNode dashboard) {
    assertThat(dashboard.findParents("targets"))
        .isNotEmpty()
        .allSatisfy(
            panel -> {
              assertThat(panel.path("description").asText())
                  .as(panel.path("title").asText())
                  .endsWith(".");
              assertThat(panel.at("/fieldConfig/defaults/noValue").asText()).isNotEmpty();
            });
    assertThat(dashboard.findValues("collapsed").stream().skip(1)).allMatch(JsonNode::asBoolean);
    assertThat(dashboard.at("/panels").valueStream().filter(panel -> panel.has("targets")))
        .as("the first screen")
        .allMatch(panel -> panel.at("/gridPos/y").asInt() + panel.at("/gridPos/h").asInt() <= 18);
    List<Integer> cells = new ArrayList<>();
    for (JsonNode place : dashboard.findValues("gridPos")) {
      int width = place.get("w").asInt();
      assertThat(place.get("x").asInt() + width).isLessThanOrEqualTo(24);
      IntStream.range(0, width * place.get("h").asInt())
          .forEach(
              i ->
                  cells.add(
                      (place.get("y").asInt() + i / width) * 24
                          + place.get("x").asInt()
                          + i % width));
    }
    assertThat(new HashSet<>(cells)).hasSameSizeAs(cells);
  }

  @ParameterizedTest
  @MethodSource("dashboards")
  void itMeetsGrafanasSchemas(JsonNode dashboard) {
    assertThat(problems("dashboard", "Dashboard", dashboard)).isEmpty();
    assertThat(
            problems("dashboard", "Dashboard", dashboard.<ObjectNode>deepCopy().put("titel", "")))
        .isNotEmpty();
    List<String> units = schema("units").findValuesAsText("const");
    for (JsonNode panel : dashboard.findParents("targets")) {
      String type = panel.path("type").asText().replace("-", "");
      assertThat(problems(type, "Options", panel.path("options"))).isEmpty();
      if (panel.at("/fieldConfig/defaults/custom").isObject()) {
        assertThat(problems(type, "FieldConfig", panel.at("/fieldConfig/defaults/custom")))
            .isEmpty();
      }
      panel
          .path("targets")
          .forEach(target -> assertThat(problems("prometheus", "Dataquery", target)).isEmpty());
      assertThat(panel.findValuesAsText("unit")).isSubsetOf(units);
      assertThat(
              panel.at("/fieldConfig/overrides").findValues("properties").stream()
                  .flatMap(JsonNode::valueStream)
                  .filter(each -> each.path("id").asText().equals("unit"))
                  .map(each -> each.path("value").asText()))
          .isSubsetOf(units);
    }
  }

  @Test
  void queriesAreShortEnoughToRead() {
    List<Integer> lengths = queries().map(String::length).sorted().toList();
    assertThat(lengths.get(lengths.size() / 2))
        .as("the median of %s", lengths)
        .isLessThanOrEqualTo(250);
    assertThat(queries()).allSatisfy(query -> assertThat(query).hasSizeLessThanOrEqualTo(1000));
  }

  @Test
  void filledInWithSixtyFourNodesNoQueryPassesEightKilobytes() {
    // As Grafana writes a choice of several, with names as long as EKS gives them.
    String nodes =
        IntStream.range(100, 164)
            .mapToObj(i -> "ip-10-100-200-" + i + "\\\\.ap-southeast-2\\\\.compute\\\\.internal")
            .collect(joining("|", "(", ")"));
    assertThat(queries())
        .allSatisfy(
            query ->
                assertThat(query.replace("$node\"", nodes + "\"")).hasSizeLessThanOrEqualTo(8192));
  }

  @ParameterizedTest
  @MethodSource("dashboards")
  void noVariableIsHiddenAndTheDefaultDataSourceIsChosen(JsonNode dashboard) {
    JsonNode variables = dashboard.at("/templating/list");
    assertThat(variables).allMatch(variable -> variable.path("hide").asInt() == 0);
    assertThat(variables.at("/0/current"))
        .hasToString("{\"text\":\"default\",\"value\":\"default\"}");
  }

  private static Stream<String> queries() {
    return dashboards().flatMap(each -> each.getPayload().findValuesAsText("expr").stream());
  }

  private static List<String> problems(String file, String definition, JsonNode value) {
    ObjectNode schema = schema(file).put("$ref", "#/definitions/" + definition);
    if (file.equals("dashboard")) {
      // The schema wrongly wants an object in each of these free-form places.
      Stream.of("MatcherConfig/properties/options", "DynamicConfigValue/properties/value")
          .forEach(place -> schema.withObject("/definitions/" + place).removeAll());
    }
    return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7)
        .getSchema(schema)
        .validate(value)
        .stream()
        .map(Object::toString)
        .limit(8)
        .toList();
  }

  private static ObjectNode schema(String file) {
    return (ObjectNode)
        Documents.read(Reference.file("data/grafana-jsonschema/" + file + ".jsonschema.json"))
            .get(0);
  }
}
