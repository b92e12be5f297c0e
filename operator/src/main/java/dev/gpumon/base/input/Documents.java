package dev.gpumon.base.input;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.InputCoercionException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.exc.InvalidFormatException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/** Reads users' JSON and YAML. Errors give a place, never the text there: it may be a secret. */
public final class Documents {
  public static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
          .setDefaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
          .enable(DeserializationFeature.FAIL_ON_NUMBERS_FOR_ENUMS);

  /**
   * How much a file may hold.
   *
   * @param streams whether its objects are let go of one by one, so that {@code values} bounds only
   *     each of them
   */
  public record Limit(long bytes, int values, boolean streams) {
    public static final Limit USUAL = new Limit(InputFile.MAX_BYTES, 5_000_000, false);
  }

  /** Takes a file's documents as they are read. */
  interface Sink {
    /**
     * An item of a document's list, before the rest of that is read. Returns whether it has been
     * let go of.
     */
    boolean item(ObjectNode list, JsonNode item);

    void document(JsonNode document);
  }

  private Documents() {}

  /** Every document in the file. Each is an object, and there is at least one. */
  public static List<JsonNode> read(Path file) {
    List<JsonNode> documents = readIfAny(file);
    if (documents.isEmpty()) {
      throw new BadInputException(file + ": the file is empty, or holds no document");
    }
    return documents;
  }

  /** Every document in a file that may have none. */
  public static List<JsonNode> readIfAny(Path file) {
    List<JsonNode> documents = new ArrayList<>();
    var unused =
        stream(
            file,
            Limit.USUAL,
            (list, item) -> {
              list.withArrayProperty("items").add(item);
              return false;
            },
            documents::add);
    return documents;
  }

  /** The Kubernetes objects in the file, with lists opened and their items given a kind. */
  public static List<JsonNode> objects(Path file) {
    List<JsonNode> objects = new ArrayList<>();
    eachObject(file, Limit.USUAL, objects::add);
    return objects;
  }

  /**
   * The same, one at a time. It may throw after the last, so nothing is to be concluded before it
   * returns.
   */
  public static void eachObject(Path file, Limit limit, Consumer<JsonNode> each) {
    int documents =
        stream(
            file,
            limit,
            (list, item) -> {
              if (item instanceof ObjectNode object && !object.has("kind")) {
                object.put("kind", list.path("kind").asText().replaceFirst("List$", ""));
              }
              each.accept(item);
              return limit.streams();
            },
            document -> {
              if (document.path("kind").asText().endsWith("List") || document.has("items")) {
                checkList(file, document);
              } else {
                each.accept(document);
              }
            });
    if (documents == 0) {
      throw new BadInputException(file + ": the file is empty, or holds no document");
    }
  }

  private static void checkList(Path file, JsonNode list) {
    if (!list.path("items").isArray()) {
      throw new BadInputException(file + ": a list must have 'items'; is the file cut short?");
    }
    // kubectl writes a YAML list's kind last, and YAML that is cut short can still parse.
    if (list.path("kind").asText().isEmpty() && list.has("apiVersion")) {
      throw new BadInputException(file + ": the list has no kind; is the file cut short?");
    }
    if (!list.at("/metadata/continue").asText().isEmpty()) {
      throw new BadInputException(file + ": this is one page of a longer list; save all of it");
    }
  }

  /** Returns how many documents there were. */
  private static int stream(
      Path file,
      Limit limit,
      BiPredicate<ObjectNode, JsonNode> onItem,
      Consumer<JsonNode> onDocument) {
    var count = new AtomicInteger();
    var sink =
        new Sink() {
          @Override
          public boolean item(ObjectNode list, JsonNode item) {
            return onItem.test(list, item);
          }

          @Override
          public void document(JsonNode document) {
            if (!document.isObject()) {
              throw new BadInputException(file + ": expected a JSON or YAML object");
            }
            count.incrementAndGet();
            onDocument.accept(document);
          }
        };
    return InputFile.read(
        file,
        limit.bytes(),
        text -> {
          String start = firstCharacters(text);
          // YAML in flow style starts with a brace too, but has no need to quote its first key.
          if (start.matches("\\{[\"}]?")) {
            json(file, text, limit, sink);
          } else {
            yaml(file, text, limit, sink);
          }
          return count.get();
        });
  }

  /** The first two that are not white space. It leaves the text where it was. */
  private static String firstCharacters(BufferedReader text) throws IOException {
    int lookAhead = 4096;
    text.mark(lookAhead + 1);
    var found = new StringBuilder();
    for (int i = 0, next; i < lookAhead && found.length() < 2 && (next = text.read()) >= 0; i++) {
      if (!Character.isWhitespace(next)) {
        found.append((char) next);
      }
    }
    text.reset();
    return found.toString();
  }

  /** Whether Kubernetes would read this value as a number, whatever it was bound to here. */
  public static boolean isNumber(JsonNode value) {
    return value.isNumber() || value instanceof YamlReader.Spelt;
  }

  /** To Kubernetes a null field is an absent one. The tree is changed in place. */
  public static JsonNode withoutNulls(JsonNode node) {
    if (node instanceof ObjectNode object) {
      object.removeNulls();
    }
    node.forEach(Documents::withoutNulls);
    return node;
  }

  /** Binds a document to a type. {@code where} starts any error, which names the field. */
  public static <T> T bind(String where, JsonNode document, Class<T> type) {
    return bind(
        JSON.reader().without(DeserializationFeature.ACCEPT_FLOAT_AS_INT), where, document, type);
  }

  /**
   * The same for a stored object, which a newer version may have given fields that we do not know.
   */
  public static <T> T bindKnown(String where, JsonNode document, Class<T> type) {
    return bindKnown(JSON, where, document, type);
  }

  /** Binds a stored object with a mapper that has deserializers of its own. */
  public static <T> T bindKnown(
      ObjectMapper mapper, String where, JsonNode document, Class<T> type) {
    return bind(
        mapper
            .reader()
            .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .with(DeserializationFeature.READ_UNKNOWN_ENUM_VALUES_USING_DEFAULT_VALUE),
        where,
        document,
        type);
  }

  private static <T> T bind(ObjectReader reader, String where, JsonNode document, Class<T> type) {
    try {
      return reader.treeToValue(document, type);
    } catch (JsonMappingException e) {
      String field =
          e.getPath().stream()
              .map(
                  step ->
                      step.getFieldName() == null
                          ? "[" + step.getIndex() + "]"
                          : "." + step.getFieldName())
              .collect(joining());
      throw new BadInputException(where + field + ": " + problem(e), e);
    } catch (JsonProcessingException e) {
      throw new BadInputException(where + ": " + e.getOriginalMessage(), e);
    }
  }

  private static String problem(JsonMappingException e) {
    if (e instanceof UnrecognizedPropertyException unknown) {
      return "unknown field; the fields here are "
          + unknown.getKnownPropertyIds().stream()
              .map(Object::toString)
              .sorted()
              .collect(joining(", "));
    }
    if (e instanceof InvalidFormatException format && format.getTargetType().isEnum()) {
      return "must be one of " + JSON.valueToTree(format.getTargetType().getEnumConstants());
    }
    return e.getCause() instanceof InputCoercionException
        ? "the number is too large"
        : "the value is missing or has the wrong type";
  }

  private static void json(Path file, Reader text, Limit limit, Sink sink) throws IOException {
    JsonFactory parsers =
        JSON.getFactory()
            .rebuild()
            .streamReadConstraints(
                StreamReadConstraints.builder()
                    .maxTokenCount(limit.streams() ? -1 : limit.values())
                    .build())
            .build();
    try (JsonParser parser =
        parsers.createParser(text).enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)) {
      while (parser.nextToken() != null) {
        sink.document(
            parser.isExpectedStartObjectToken()
                ? jsonDocument(parser, sink)
                : JSON.readTree(parser));
      }
    } catch (JsonProcessingException e) {
      String place =
          e.getLocation() == null
              ? ""
              : " at line "
                  + e.getLocation().getLineNr()
                  + ", column "
                  + e.getLocation().getColumnNr();
      String message = e.getOriginalMessage();
      String why =
          message.contains("end-of-input")
              ? ": the file is cut short"
              : message.startsWith("Duplicate") || e instanceof StreamConstraintsException
                  ? ": " + message
                  : "";
      throw new BadInputException(file + ": not valid JSON" + place + why, e);
    }
  }

  private static ObjectNode jsonDocument(JsonParser parser, Sink sink) throws IOException {
    ObjectNode document = JSON.createObjectNode();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = parser.currentName();
      if (parser.nextToken() == JsonToken.START_ARRAY && name.equals("items")) {
        document.putArray(name);
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          var unused = sink.item(document, JSON.readTree(parser));
        }
      } else {
        document.set(name, JSON.readTree(parser));
      }
    }
    return document;
  }

  private static void yaml(Path file, Reader text, Limit limit, Sink sink) {
    try {
      new YamlReader(file, text, limit, sink).read();
    } catch (MarkedYamlEngineException e) {
      String place = e.getProblemMark().map(mark -> " at line " + (mark.getLine() + 1)).orElse("");
      throw new BadInputException(file + ": not valid YAML" + place + ": " + e.getProblem(), e);
    } catch (YamlEngineException e) {
      if (e.getCause() instanceof CharacterCodingException) {
        throw InputFile.notUnicode(file);
      }
      throw new BadInputException(file + ": not valid YAML: " + Text.cause(e), e);
    }
  }
}
