package dev.gpumon.base.kube;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.gpumon.base.input.Documents;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The parts of a JSON object that its reader needs. The rest is passed over as it streams by, so an
 * object that someone has padded costs no memory.
 */
public final class Fields {
  public static final Fields ALL = new Fields();

  /** Empty for the whole value. */
  private final Map<String, Fields> children = new HashMap<>();

  private Fields() {}

  /**
   * Each path is like status/conditions/type, and goes through lists. The last step may name
   * several fields, with commas.
   */
  public static Fields of(String... paths) {
    var root = new Fields();
    for (String path : paths) {
      List<String> steps = List.of(path.split("/", -1));
      Fields at = root;
      for (String step : steps.subList(0, steps.size() - 1)) {
        at = at.children.computeIfAbsent(step, unused -> new Fields());
      }
      for (String last : steps.get(steps.size() - 1).split(",", -1)) {
        at.children.put(last, ALL);
      }
    }
    return root;
  }

  Map<String, Fields> children() {
    return children;
  }

  /** What either takes. */
  public Fields and(Fields other) {
    if (children.isEmpty() || other.children.isEmpty()) {
      return ALL;
    }
    var both = new Fields();
    both.children.putAll(children);
    other.children.forEach((name, child) -> both.children.merge(name, child, Fields::and));
    return both;
  }

  /** The same, of an object that lies in this field of another. */
  public Fields under(String name) {
    var outer = new Fields();
    outer.children.put(name, this);
    return outer;
  }

  /** The same parts of a tree. */
  public JsonNode from(JsonNode tree) {
    try (JsonParser parser = tree.traverse()) {
      parser.nextToken();
      return read(parser);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Reads the value that starts at the parser's current token. */
  public JsonNode read(JsonParser parser) throws IOException {
    if (parser.hasToken(JsonToken.VALUE_STRING)) {
      return TextNode.valueOf(parser.getText());
    }
    if (children.isEmpty() || !parser.currentToken().isStructStart()) {
      return Documents.JSON.readTree(parser);
    }
    if (parser.isExpectedStartArrayToken()) {
      ArrayNode list = Documents.JSON.createArrayNode();
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        list.add(read(parser));
      }
      return list;
    }
    ObjectNode object = Documents.JSON.createObjectNode();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = parser.currentName();
      Fields child = children.get(name);
      if (parser.nextToken() == JsonToken.VALUE_NULL || child == null) {
        parser.skipChildren();
      } else {
        object.set(name, child.read(parser));
      }
    }
    return object;
  }
}
