package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What gpumon clear asks of a node's agent, as an annotation on its report. It names the faults
 * that the person saw, so no clock is compared and none that comes later is cleared.
 *
 * @param gpuUuid the one card that was repaired; null for the whole node
 */
public record RepairRequest(String id, @Nullable String gpuUuid, List<String> faults, String note) {
  public static final String ANNOTATION = Names.GROUP + "/repair";
  public static final int LONGEST_NOTE = 200;

  /** Empty unless the text is one. */
  public static Optional<RepairRequest> parse(String text) {
    try {
      JsonNode json = Documents.JSON.readTree(text);
      return Optional.ofNullable(json.path("id").textValue())
          .map(
              id ->
                  new RepairRequest(
                      Text.printable(id, 64),
                      json.path("gpuUuid").textValue(),
                      json.path("faults").valueStream().map(JsonNode::asText).toList(),
                      Text.printable(json.path("note").asText(), LONGEST_NOTE)));
    } catch (JsonProcessingException e) {
      return Optional.empty();
    }
  }
}
