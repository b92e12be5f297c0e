package dev.gpumon.api;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.testing.Committed;
import dev.gpumon.testing.Schema;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GeneratedReferenceTest {
  @Test
  void theApiReferenceMatchesTheCrds() throws IOException {
    Committed.check(
        "docs/api.md",
        "# API reference\n\n"
            + "Generated from the CRDs by `e2e/generate`. Every kind is in `gpumon.dev/v1alpha1`."
            + " Only a `GpuNamespaceReport` and a `GpuJobReport` have a namespace.\n"
            + "[Configuration](configuration.md) explains the conditions. A duration is written in"
            + " ms, s, m and h,\n"
            + "such as `1m30s`.\n"
            + Schema.PLURALS.stream().map(GeneratedReferenceTest::section).collect(joining()));
  }

  private static String section(String plural) {
    Map<String, JsonNode> fields = Schema.ofCrd(plural);
    String kind = fields.keySet().iterator().next();
    // Kubernetes documents its own types.
    return "\n## "
        + kind
        + "\n\n| Field | Type | Meaning |\n|---|---|---|\n"
        + fields.entrySet().stream()
            .filter(
                field ->
                    field.getKey().contains(".")
                        && !field
                            .getKey()
                            .matches(
                                ".*(\\[]|(tolerations|resources|[sS]elector|conditions|endedProcesses|status\\.days|spec\\.pods|days\\[]\\.rows|nodes\\[]\\.(holders|illegalProcesses))(\\[])?\\..*)"))
            .map(
                field ->
                    "| `%s` | %s | %s |\n"
                        .formatted(
                            field.getKey().substring(kind.length() + 1),
                            type(field.getValue()),
                            field.getValue().path("description").asText().replace("|", "\\|")))
            .collect(joining());
  }

  private static String type(JsonNode field) {
    return baseType(field) + (field.has("mandatory") ? "; required" : "");
  }

  private static String baseType(JsonNode field) {
    if (field.has("enum")) {
      return field.path("enum").valueStream().map(JsonNode::asText).collect(joining(", "));
    }
    if (field.has("items")) {
      String limit = field.has("maxItems") ? "up to " + field.path("maxItems") + ": " : "";
      return "list of " + limit + type(field.path("items"));
    }
    if (field.has("x-kubernetes-int-or-string")) {
      return "integer or string";
    }
    return field.has("additionalProperties") ? "map" : field.path("type").asText();
  }
}
