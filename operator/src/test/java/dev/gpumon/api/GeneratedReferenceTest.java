package dev.gpumon.api;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.testing.Committed;
import dev.gpumon.testing.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class GeneratedReferenceTest {
  /** Kubernetes documents its own types, and the page explains a reference to a key once. */
  private static final String LEFT_OUT =
      ".*(\\[]|(tolerations|resources|[sS]elector|SelectorTerms|Ref)(\\[])?\\..*)";

  @Test
  void theApiReferenceMatchesTheCrd() throws IOException {
    String heading = "| Field | Type | Meaning |\n|---|---|---|\n";
    String page = Files.readString(Path.of("docs/reference/api.md"));
    String prefix = "GpuMonitoring.spec.";
    Committed.check(
        "docs/reference/api.md",
        page.substring(0, page.indexOf(heading))
            + heading
            + Schema.ofCrd("gpumonitorings").entrySet().stream()
                .filter(
                    field -> field.getKey().startsWith(prefix) && !field.getKey().matches(LEFT_OUT))
                .map(
                    field ->
                        "| `%s` | %s | %s |\n"
                            .formatted(
                                field.getKey().substring(prefix.length()),
                                type(field.getValue()),
                                field.getValue().path("description").asText().replace("|", "\\|")))
                .collect(joining()));
  }

  @Test
  void thePageNamesEveryKind() {
    assertThat(Path.of("docs/reference/api.md"))
        .content()
        .contains(
            Schema.PLURALS.stream()
                .map(plural -> "`" + Schema.ofCrd(plural).keySet().iterator().next() + "`")
                .toList());
  }

  private static String type(JsonNode field) {
    return baseType(field) + (field.has("mandatory") ? "; required" : "");
  }

  private static String baseType(JsonNode field) {
    if (field.path("enum").size() > 16) {
      return "name";
    }
    if (field.has("enum")) {
      return field.path("enum").valueStream().map(JsonNode::asText).collect(joining(", "));
    }
    if (field.has("items")) {
      return type(field.path("items")) + "[" + field.path("maxItems").asText() + "]";
    }
    if (field.has("x-kubernetes-int-or-string")) {
      return "integer or string";
    }
    return field.has("additionalProperties") ? "map" : field.path("type").asText();
  }
}
