package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Reads a GpuMonitoring from a file, as strictly as the API server would. The agent reads its
 * configuration this way, and so do the commands that take a file.
 */
public final class GpuMonitoringFile {
  private static final Set<String> FIELDS =
      Set.of("apiVersion", "kind", "metadata", "spec", "status");

  /** As much as a ConfigMap holds. No file may exhaust the small heap of an agent. */
  private static final Documents.Limit LIMIT = new Documents.Limit(1 << 20, 100_000, false);

  private GpuMonitoringFile() {}

  /** The file may hold other objects too. They are ignored. */
  public static GpuMonitoring read(Path file) {
    List<JsonNode> objects = new ArrayList<>();
    Documents.eachObject(file, LIMIT, objects::add);
    return among(file, objects);
  }

  /** Picks the one GpuMonitoring among the objects of this file. */
  public static GpuMonitoring among(Path file, List<JsonNode> objects) {
    List<JsonNode> found =
        objects.stream()
            .filter(object -> object.path("kind").asText().equals("GpuMonitoring"))
            .toList();
    if (found.size() != 1) {
      throw new BadInputException(
          file + ": expected one object of kind GpuMonitoring, found " + found.size());
    }
    try {
      return parse(found.get(0));
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
  }

  /** The API server takes a price only as text. */
  public static void requireQuotedPrices(JsonNode spec) {
    for (JsonNode price : spec.at("/usage/prices")) {
      if (Documents.isNumber(price.path("perHour"))) {
        throw new BadInputException(
            "spec.usage.prices: put the price in quotes, as in perHour: \""
                + price.path("perHour").asText()
                + "\"");
      }
    }
  }

  private static GpuMonitoring parse(JsonNode document) {
    for (Map.Entry<String, JsonNode> field : document.properties()) {
      if (!FIELDS.contains(field.getKey())) {
        throw new BadInputException(field.getKey() + ": unknown field; settings go under spec");
      }
    }
    checkIdentity(document);
    requireQuotedPrices(document.path("spec"));
    GpuMonitoringSpec spec =
        document.hasNonNull("spec")
            ? Documents.bind(
                "spec", Documents.withoutNulls(document.get("spec")), GpuMonitoringSpec.class)
            : null;
    GpuMonitoring resource = GpuMonitoring.of(Settings.of(spec).written());
    // Of the status, only what the operator puts in an agent's file is kept.
    String exporterNamespace = document.at("/status/exporter/namespace").textValue();
    resource.setStatus(AgentConfig.document(spec, exporterNamespace).getStatus());
    return resource;
  }

  /** A file may leave out the version and the name, but must not give wrong ones. */
  private static void checkIdentity(JsonNode document) {
    String apiVersion = HasMetadata.getApiVersion(GpuMonitoring.class);
    if (!document.path("apiVersion").asText(apiVersion).equals(apiVersion)) {
      throw new BadInputException("apiVersion: must be " + apiVersion);
    }
    if (!document.at("/metadata/name").asText(Names.RESOURCE).equals(Names.RESOURCE)) {
      throw new BadInputException(
          "metadata.name: a cluster has one GpuMonitoring, and its name must be 'cluster'");
    }
  }
}
