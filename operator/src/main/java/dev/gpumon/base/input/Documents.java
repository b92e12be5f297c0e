package dev.gpumon.base.input;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.exc.InputCoercionException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.exc.InvalidFormatException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.CharBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.commons.io.IOUtils;

/**
 * Reads the JSON and YAML files that users give us, and binds them to records. An error names the
 * place, and never quotes the text there, because it may be a secret.
 */
public final class Documents {
  public static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
          .setDefaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
          .enable(DeserializationFeature.FAIL_ON_NUMBERS_FOR_ENUMS);

  /**
   * How much a file may hold.
   *
   * @param values how many keys and values it may have, with YAML's aliases expanded
   * @param streams whether the caller lets go of each object before the next. Then {@code values}
   *     bounds only one YAML document, and nothing of a JSON file.
   */
  public record Limit(long bytes, int values, boolean streams) {
    public static final Limit USUAL = new Limit(InputFile.MAX_BYTES, 5_000_000, false);

    /** For a caller that lets go of each object before the next. */
    public static Limit streaming(long bytes) {
      return new Limit(bytes, YamlTrees.MAX_VALUES, true);
    }
  }

  /** Takes a file's documents as they are read. */
  interface Sink {
    /** Takes an item of a document's field "items", before the rest of the document is read. */
    void item(ObjectNode list, JsonNode item);

    void document(JsonNode document);
  }

  private static final Pattern JSON_START = Pattern.compile("\\s*+\\{\\s*+([\"}]|$)");

  private Documents() {}

  /** Returns every document in the file. Each is an object, and there is at least one. */
  public static List<JsonNode> read(Path file) {
    List<JsonNode> documents = readIfAny(file);
    if (documents.isEmpty()) {
      throw noDocument(file);
    }
    return documents;
  }

  /** Like {@link #read}, but accepts a file with no document. */
  public static List<JsonNode> readIfAny(Path file) {
    List<JsonNode> documents = new ArrayList<>();
    stream(
        file,
        Limit.USUAL,
        (list, item) -> list.withArrayProperty("items").add(item),
        documents::add);
    return documents;
  }

  /** Returns the Kubernetes objects in the file. A list is replaced by its items. */
  public static List<JsonNode> objects(Path file) {
    List<JsonNode> objects = new ArrayList<>();
    eachObject(file, Limit.USUAL, objects::add);
    return objects;
  }

  /**
   * Hands over the file's Kubernetes objects one at a time. It may throw after the last one, for
   * example if the file is cut short, so draw no conclusion before it returns.
   */
  public static void eachObject(Path file, Limit limit, Consumer<JsonNode> each) {
    int documents =
        stream(
            file,
            limit,
            (list, item) -> each.accept(withKind(item, list)),
            document -> {
              if (document.path("kind").asText().endsWith("List") || document.has("items")) {
                checkList(file, document);
              } else {
                each.accept(document);
              }
            });
    if (documents == 0) {
      throw noDocument(file);
    }
  }

  /** The API server leaves the kind out of the items of a list such as a PodList. */
  private static JsonNode withKind(JsonNode item, ObjectNode list) {
    if (item instanceof ObjectNode object && !object.has("kind")) {
      object.put("kind", list.path("kind").asText().replaceFirst("List$", ""));
    }
    return item;
  }

  private static BadInputException noDocument(Path file) {
    return new BadInputException(file + ": the file is empty, or holds no document");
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
      BiConsumer<ObjectNode, JsonNode> onItem,
      Consumer<JsonNode> onDocument) {
    var count = new AtomicInteger();
    var sink =
        new Sink() {
          @Override
          public void item(ObjectNode list, JsonNode item) {
            onItem.accept(list, item);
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
          if (startsLikeJson(text)) {
            JsonReader.read(file, text, limit, sink);
          } else {
            YamlTrees.read(file, text, limit, document -> handOver(document, sink));
          }
          return count.get();
        });
  }

  /** Gives the sink a document that was loaded whole, as if its items had been streamed. */
  private static void handOver(JsonNode document, Sink sink) {
    if (document instanceof ObjectNode list && list.get("items") instanceof ArrayNode items) {
      list.putArray("items");
      items.forEach(item -> sink.item(list, item));
    }
    sink.document(document);
  }

  /**
   * Looks at the first two characters that are not white space, and leaves the reader where it was.
   * YAML in flow style starts with a brace too, but has no need to quote its first key.
   */
  private static boolean startsLikeJson(BufferedReader text) throws IOException {
    char[] start = new char[4096];
    text.mark(start.length + 1);
    int length = IOUtils.read(text, start);
    text.reset();
    return JSON_START.matcher(CharBuffer.wrap(start, 0, length)).lookingAt();
  }

  /** Whether Kubernetes would read this value as a number, whatever it was bound to here. */
  public static boolean isNumber(JsonNode value) {
    return value.isNumber() || value instanceof YamlTrees.NumberText;
  }

  /** Removes null fields from the tree, in place. To Kubernetes, a null field is an absent one. */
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

  /** Like {@link #bind}, but ignores unknown fields, which a newer version may have stored. */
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
      throw new BadInputException(where + pathOf(e) + ": " + describe(e), e);
    } catch (JsonProcessingException e) {
      throw new BadInputException(where + ": " + e.getOriginalMessage(), e);
    }
  }

  /** The path of the field that did not bind, such as .spec.rules[0].name. */
  public static String pathOf(JsonMappingException error) {
    return error.getPath().stream()
        .map(
            step ->
                step.getFieldName() == null
                    ? "[" + step.getIndex() + "]"
                    : "." + step.getFieldName())
        .collect(joining());
  }

  private static String describe(JsonMappingException e) {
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
}
