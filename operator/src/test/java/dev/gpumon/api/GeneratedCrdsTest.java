package dev.gpumon.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.testing.Committed;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GeneratedCrdsTest {
  @ParameterizedTest
  @ValueSource(strings = {"crds", "helm/gpu-monitoring/crds", "config/operator/crds"})
  void committedCrdsMatchTheJavaTypes(String folder, @TempDir Path scratch) throws IOException {
    for (Map.Entry<String, String> crd : Crds.all(scratch).entrySet()) {
      Committed.check(folder + "/" + crd.getKey() + ".gpumon.dev.yaml", crd.getValue());
    }
  }

  @Test
  void everyFieldHasADescription(@TempDir Path scratch) throws IOException {
    assertThat(
            Crds.all(scratch).values().stream()
                .flatMap(
                    crd ->
                        Kube.SERIALIZATION
                            .unmarshal(crd, JsonNode.class)
                            .findParents("openAPIV3Schema")
                            .stream())
                .flatMap(version -> fields(version.get("openAPIV3Schema"))))
        .hasSizeGreaterThan(300)
        .allSatisfy(
            field ->
                assertThat(field.getValue().path("description").asText())
                    .as(field.getKey())
                    .isNotEmpty());
  }

  private static Stream<Map.Entry<String, JsonNode>> fields(JsonNode schema) {
    return schema.has("items")
        ? fields(schema.get("items"))
        : schema
            .path("properties")
            .propertyStream()
            .flatMap(field -> Stream.concat(Stream.of(field), fields(field.getValue())));
  }
}
