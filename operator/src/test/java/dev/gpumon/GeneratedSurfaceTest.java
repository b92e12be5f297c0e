package dev.gpumon;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.testing.Committed;
import dev.gpumon.testing.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

/**
 * What users have written against must keep working. e2e/generate adds to the snapshot, and never
 * takes from it.
 */
class GeneratedSurfaceTest {
  private static final String SNAPSHOT = "operator/src/test/golden/surface.txt";
  private static final String LIMIT = " LIMIT ";

  @Test
  void nothingPublicIsRemovedOrTightened() throws IOException {
    Set<String> now = surface();
    assertThat(breaks(Set.copyOf(Files.readAllLines(Path.of(SNAPSHOT))), now)).isEmpty();
    Committed.check(SNAPSHOT, String.join("\n", now) + "\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a exists                      | b exists                                  | 1
          a exists                      | a exists;a LIMIT mandatory true           | 1
          a exists                      | a exists;a.b exists;a.b LIMIT mandatory true | 1
          a exists                      | a exists;a.b exists;a.b LIMIT pattern x   | 0
          a exists;a LIMIT maxItems 9   | a exists;a LIMIT maxItems 8               | 1
          a exists;a LIMIT maxItems 9   | a exists;a LIMIT maxItems 10              | 0
          a exists;a LIMIT minimum 9    | a exists;a LIMIT minimum 10               | 1
          a exists;a LIMIT pattern x    | a exists                                  | 0
          """)
  void aBreakIsToldFromAnAddition(String before, String now, int breaks) {
    assertThat(breaks(Set.of(before.split(";", -1)), Set.of(now.split(";", -1)))).hasSize(breaks);
  }

  private static List<String> breaks(Set<String> before, Set<String> now) {
    return Stream.concat(
            before.stream()
                .filter(line -> !line.contains(LIMIT) && !now.contains(line))
                .map(line -> "removed: " + line),
            now.stream()
                .filter(
                    line ->
                        line.contains(LIMIT)
                            && bindsWhatExisted(line, before)
                            && before.stream().noneMatch(old -> isAsStrict(old, line)))
                .map(line -> "tightened: " + line))
        .toList();
  }

  private static boolean bindsWhatExisted(String limit, Set<String> before) {
    String path = limit.substring(0, limit.indexOf(LIMIT));
    return before.contains(path + " exists")
        || (limit.endsWith("mandatory true")
            && before.contains(path.replaceFirst("\\.[^.]*$", "") + " exists"));
  }

  private static boolean isAsStrict(String old, String limit) {
    int number = limit.lastIndexOf(' ') + 1;
    return old.equals(limit)
        || (old.startsWith(limit.substring(0, number))
            && limit.matches(".* LIMIT (min|max)\\w+ \\S+")
            && Double.compare(
                        Double.parseDouble(limit.substring(number)),
                        Double.parseDouble(old.substring(number)))
                    * (limit.contains(LIMIT + "max") ? 1 : -1)
                >= 0);
  }

  private static Set<String> surface() throws IOException {
    Set<String> lines = new TreeSet<>();
    Stream.concat(
            Schema.PLURALS.stream().map(Schema::ofCrd),
            Stream.of(
                Schema.fields(
                    "values",
                    Documents.JSON.readTree(
                        Path.of("helm/gpu-monitoring/values.schema.json").toFile()))))
        .forEach(fields -> fields.forEach((path, field) -> addField(path, field, lines)));
    new CommandLine(Main.class)
        .getSubcommands()
        .forEach(
            (name, command) -> {
              lines.add("command." + name + " exists");
              for (CommandLine.Model.OptionSpec option : command.getCommandSpec().options()) {
                for (String flag : option.names()) {
                  lines.add("command." + name + "." + flag + " exists");
                  if (option.required()) {
                    lines.add("command." + name + "." + flag + LIMIT + "mandatory true");
                  }
                }
              }
            });
    for (Metric metric : Metric.values()) {
      lines.add("metric " + metric.id());
      metric.labels().forEach(label -> lines.add("metric " + metric.id() + " " + label));
    }
    Dashboards.ALL.forEach(dashboard -> lines.add("dashboard " + dashboard.uid()));
    return lines;
  }

  private static void addField(String path, JsonNode field, Set<String> lines) {
    lines.add(path + " exists");
    for (String key : List.of("type", "enum")) {
      (field.path(key).isArray()
              ? field.path(key).valueStream()
              : Stream.ofNullable(field.get(key)))
          .forEach(value -> lines.add(path + " " + key + " " + value.asText()));
    }
    field.forEachEntry(
        (key, value) -> {
          if (key.matches("(min|max).*|pattern|format|mandatory|enum")
              || (key.equals("additionalProperties") && value.isBoolean())) {
            lines.add(
                path
                    + LIMIT
                    + key
                    + " "
                    + value.asText("").strip()
                    + (value.isArray() ? "closed" : ""));
          }
        });
    field
        .path("x-kubernetes-validations")
        .forEach(rule -> lines.add(path + LIMIT + "rule " + rule.path("rule").asText()));
  }
}
