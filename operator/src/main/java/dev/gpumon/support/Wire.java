package dev.gpumon.support;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A field of a built-in kind in the API server's protobuf, which is read into the JSON that it
 * stands for. A list in that form takes the server a quarter of the time, and compresses to a
 * quarter of the size.
 *
 * @param parts of an object
 * @param wanted of embedded JSON
 */
public record Wire(
    int number, String name, Type type, boolean repeated, List<Wire> parts, Fields wanted) {
  static final String MEDIA_TYPE = "application/vnd.kubernetes.protobuf";

  private static final byte[] MAGIC = {'k', '8', 's', 0};

  private static final Wire PAIR = object(0, "", text(1, "key"), text(2, "value"));
  private static final Wire AMOUNT =
      object(0, "", text(1, "key"), object(2, "value", text(1, "text")));

  /** TEXTS and QUANTITIES are maps. */
  public enum Type {
    TEXT,
    NUMBER,
    FLAG,
    TIME,
    JSON,
    TEXTS,
    QUANTITIES,
    OBJECT
  }

  public static Wire of(int number, String name, Type type) {
    return new Wire(number, name, type, false, List.of(), Fields.ALL);
  }

  public static Wire text(int number, String name) {
    return of(number, name, Type.TEXT);
  }

  public static Wire object(int number, String name, Wire... parts) {
    return new Wire(number, name, Type.OBJECT, false, List.of(parts), Fields.ALL);
  }

  public Wire list() {
    return new Wire(number, name, type, true, parts, wanted);
  }

  /** Throws for a field with no number, which would else be missing without a word. */
  Wire only(Fields fields) {
    if (type != Type.OBJECT || fields.children().isEmpty()) {
      return new Wire(number, name, type, repeated, parts, fields);
    }
    List<Wire> kept = new ArrayList<>();
    for (Wire part : parts) {
      Fields within = fields.children().get(part.name);
      if (within != null) {
        kept.add(part.only(within));
      }
    }
    if (kept.size() < fields.children().size()) {
      throw new IllegalArgumentException(
          "not all of " + fields.children().keySet() + " have a number in " + name);
    }
    return new Wire(number, name, type, repeated, kept, fields);
  }

  /** The message of an answer that is no success. */
  static String refusal(InputStream body) throws IOException {
    return object(0, "Status", text(3, "message"))
        .readObject(unwrap(body))
        .path("message")
        .asText();
  }

  /** The answer is the second field of an envelope. */
  private static CodedInputStream unwrap(InputStream body) throws IOException {
    CodedInputStream in = CodedInputStream.newInstance(body, 32 << 10);
    if (!Arrays.equals(in.readRawBytes(MAGIC.length), MAGIC)) {
      throw new IOException("the API server's answer is not protobuf");
    }
    for (int tag = tag(in); WireFormat.getTagFieldNumber(tag) != 2; tag = tag(in)) {
      in.skipField(tag);
    }
    return in;
  }

  /** Reads a list of such objects, which are its second field. */
  void readList(InputStream body, Consumer<JsonNode> each) throws IOException {
    CodedInputStream in = unwrap(body);
    int outer = in.pushLimit(in.readInt32());
    while (in.getBytesUntilLimit() > 0) {
      int tag = tag(in);
      if (WireFormat.getTagFieldNumber(tag) == 2) {
        each.accept(readObject(in));
      } else {
        in.skipField(tag);
      }
    }
    in.popLimit(outer);
    in.skipMessage();
  }

  private ObjectNode readObject(CodedInputStream in) throws IOException {
    ObjectNode object = Documents.JSON.createObjectNode();
    int outer = in.pushLimit(in.readInt32());
    while (in.getBytesUntilLimit() > 0) {
      int tag = tag(in);
      Wire part = part(WireFormat.getTagFieldNumber(tag));
      if (part == null) {
        in.skipField(tag);
      } else {
        part.readInto(object, in);
      }
    }
    in.popLimit(outer);
    return object;
  }

  private @Nullable Wire part(int fieldNumber) {
    for (Wire part : parts) {
      if (part.number == fieldNumber) {
        return part;
      }
    }
    return null;
  }

  private void readInto(ObjectNode parent, CodedInputStream in) throws IOException {
    if (type == Type.TEXTS || type == Type.QUANTITIES) {
      JsonNode entry = (type == Type.TEXTS ? PAIR : AMOUNT).readObject(in);
      JsonNode value = type == Type.TEXTS ? entry.path("value") : entry.path("value").path("text");
      parent.withObjectProperty(name).put(entry.path("key").asText(), value.asText());
      return;
    }
    JsonNode value =
        switch (type) {
          case TEXT -> TextNode.valueOf(in.readString());
          case NUMBER -> IntNode.valueOf(in.readInt32());
          case FLAG -> BooleanNode.valueOf(in.readBool());
          case TIME, JSON -> readWrapped(in);
          default -> readObject(in);
        };
    // Protobuf has an empty text where JSON has no field.
    if (repeated) {
      parent.withArrayProperty(name).add(value);
    } else if (!value.isMissingNode() && !"".equals(value.textValue())) {
      parent.set(name, value);
    }
  }

  /** A time's seconds, and JSON's bytes, are the first field of an object of their own. */
  private JsonNode readWrapped(CodedInputStream in) throws IOException {
    JsonNode value = MissingNode.getInstance();
    int outer = in.pushLimit(in.readInt32());
    while (in.getBytesUntilLimit() > 0) {
      int tag = tag(in);
      if (WireFormat.getTagFieldNumber(tag) != 1) {
        in.skipField(tag);
      } else if (type == Type.TIME) {
        value = TextNode.valueOf(Instant.ofEpochSecond(in.readInt64()).toString());
      } else {
        try (JsonParser parser = ApiStream.PARSERS.createParser(in.readString())) {
          value = parser.nextToken() == null ? value : wanted.read(parser);
        }
      }
    }
    in.popLimit(outer);
    return value;
  }

  private static int tag(CodedInputStream in) throws IOException {
    int tag = in.readTag();
    if (tag == 0) {
      throw new IOException("the API server's answer is cut short");
    }
    return tag;
  }
}
