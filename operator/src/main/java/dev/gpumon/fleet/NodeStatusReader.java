package dev.gpumon.fleet;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.deser.std.StringDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Turns the stored status of a GpuNodeReport into a {@link NodeStatus}. It adapts what another
 * version of the agent wrote, binds it, and has {@link NodeStatusChecks} validate the result.
 */
final class NodeStatusReader {
  /** Texts are cut to this length, so that one node cannot fill the cluster's status. */
  private static final int MAX_TEXT_LENGTH = 1000;

  private static final ObjectMapper MAPPER =
      Documents.JSON
          .copy()
          .registerModule(new SimpleModule().addDeserializer(String.class, new BoundedText()));

  private NodeStatusReader() {}

  /** Changes the tree. Throws {@link BadInputException} with a message that names the field. */
  static NodeStatus read(ObjectNode stored) {
    // Some queries do not ask for these two lists.
    stored.putIfAbsent("gpus", stored.arrayNode());
    stored.putIfAbsent("endedProcesses", stored.arrayNode());
    replaceUnknownValues(stored);
    NodeStatus status = Documents.bindKnown(MAPPER, "status", stored, NodeStatus.class);
    NodeStatusChecks.check(status);
    return status;
  }

  /**
   * A newer agent may write a value that this version does not know. What that agent found is still
   * shown, but its node gets a blind spot.
   */
  private static void replaceUnknownValues(ObjectNode status) {
    List<String> unknown = new ArrayList<>();
    if (isUnknown(status.path("coverage"), NodeStatus.Coverage.class)) {
      unknown.add("the coverage " + status.path("coverage").asText());
    }
    for (JsonNode each : status.path("health")) {
      if (each instanceof ObjectNode check
          && isUnknown(check.path("result"), CheckResult.Result.class)) {
        unknown.add("the result " + check.path("result").asText());
        check.put("result", CheckResult.Result.UNKNOWN.id());
      }
    }
    if (!unknown.isEmpty() && status.path("blindSpots") instanceof ArrayNode blindSpots) {
      String message =
          "its report has %s, which this version of gpumon does not know"
              .formatted(Text.printable(unknown.get(0), 80));
      blindSpots.addObject().put("source", "report").put("message", message);
      status.put("coverage", status.hasNonNull("illegalProcessCount") ? "Partial" : "None");
    }
  }

  private static boolean isUnknown(JsonNode value, Class<? extends Enum<?>> type) {
    boolean absent = value.isMissingNode() || value.isNull();
    return !absent
        && Stream.of(type.getEnumConstants())
            .noneMatch(constant -> constant.name().equalsIgnoreCase(value.asText()));
  }

  private static final class BoundedText extends JsonDeserializer<String> {
    @Override
    public String deserialize(JsonParser parser, DeserializationContext context)
        throws IOException {
      String text = StringDeserializer.instance.deserialize(parser, context);
      return text.length() > MAX_TEXT_LENGTH ? Text.printable(text, MAX_TEXT_LENGTH) : text;
    }
  }
}
