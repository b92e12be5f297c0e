package dev.gpumon.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Flattens the schema of a CRD or of the chart into its fields by path, for generated files. */
public final class Schema {
  public static final List<String> PLURALS =
      List.of(
          "gpumonitorings",
          "gpunodereports",
          "gpunamespacereports",
          "gpujobreports",
          "gpucards",
          "gpuusages",
          "gpunodeusages");

  private Schema() {}

  public static Map<String, JsonNode> ofCrd(String plural) {
    JsonNode crd = Documents.objects(Path.of("crds", plural + ".gpumon.dev.yaml")).get(0);
    return fields(
        crd.at("/spec/names/kind").asText(), crd.at("/spec/versions/0/schema/openAPIV3Schema"));
  }

  /**
   * Returns every field below the schema. A field that its parent requires gets the key
   * "mandatory".
   */
  public static Map<String, JsonNode> fields(String path, JsonNode schema) {
    Map<String, JsonNode> fields = new TreeMap<>(Map.of(path, schema));
    schema
        .path("required")
        .forEach(
            name ->
                ((ObjectNode) schema.path("properties").path(name.asText()))
                    .put("mandatory", true));
    schema
        .path("properties")
        .forEachEntry((name, child) -> fields.putAll(fields(path + "." + name, child)));
    Stream.of("items", "additionalProperties")
        .map(schema::path)
        .filter(JsonNode::isObject)
        .forEach(child -> fields.putAll(fields(path + "[]", child)));
    return fields;
  }
}
