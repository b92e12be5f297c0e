package dev.gpumon.support;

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
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Reads users' JSON and YAML. Errors give a place, never the text there: it may be a secret. */
public final class Documents {
  public static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
          .setDefaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
          .enable(DeserializationFeature.FAIL_ON_NUMBERS_FOR_ENUMS);

  private static final int MAX_VALUES = 5_000_000;
  private static final int MAX_DEPTH = 200;

  private Documents() {}

  /** Every document in the file. Each is an object, and there is at least one. */
  public static List<JsonNode> read(Path file) {
    String text = InputFile.read(file);
    List<JsonNode> documents =
        text.stripLeading().startsWith("{") ? json(file, text) : yaml(file, text);
    if (documents.isEmpty()) {
      throw new BadInputException(file + ": the file holds no document");
    }
    if (!documents.stream().allMatch(JsonNode::isObject)) {
      throw new BadInputException(file + ": expected a JSON or YAML object");
    }
    return documents;
  }

  /** The Kubernetes objects in the file, with lists opened and their items given a kind. */
  public static List<JsonNode> objects(Path file) {
    List<JsonNode> objects = new ArrayList<>();
    for (JsonNode document : read(file)) {
      String kind = document.path("kind").asText();
      if (!kind.endsWith("List") && !document.has("items")) {
        objects.add(document);
        continue;
      }
      if (!document.path("items").isArray()) {
        throw new BadInputException(file + ": a list must have 'items'; is the file cut short?");
      }
      // kubectl writes a YAML list's kind last, and YAML that is cut short can still parse.
      if (kind.isEmpty() && document.has("apiVersion")) {
        throw new BadInputException(file + ": the list has no kind; is the file cut short?");
      }
      if (!document.path("metadata").path("continue").asText().isEmpty()) {
        throw new BadInputException(file + ": this is one page of a longer list; save all of it");
      }
      for (JsonNode item : document.path("items")) {
        if (item instanceof ObjectNode object && !object.has("kind")) {
          object.put("kind", kind.replaceFirst("List$", ""));
        }
        objects.add(item);
      }
    }
    return objects;
  }

  /** Binds a document to a type. {@code where} starts any error, which names the field. */
  public static <T> T bind(String where, JsonNode document, Class<T> type) {
    return bind(JSON.reader(), where, document, type);
  }

  /**
   * The same for a stored object, which a newer version may have given fields that we do not know.
   */
  public static <T> T bindKnown(String where, JsonNode document, Class<T> type) {
    return bind(
        JSON.reader()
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

  private static List<JsonNode> json(Path file, String text) {
    try (var documents = JSON.readerFor(JsonNode.class).<JsonNode>readValues(text)) {
      return documents.readAll();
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
              : message.startsWith("Duplicate") ? ": " + message : "";
      throw new BadInputException(file + ": not valid JSON" + place + why, e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<JsonNode> yaml(Path file, String text) {
    var settings =
        LoadSettings.builder()
            .setSchema(new CoreSchema())
            .setCodePointLimit(InputFile.MAX_BYTES)
            .build();
    List<JsonNode> documents = new ArrayList<>();
    try {
      for (Object document : new Load(settings).loadAllFromString(text)) {
        if (document != null) {
          if (budgetLeft(document, MAX_VALUES, 0) < 0) {
            throw new BadInputException(
                file + ": nested too deeply, or its aliases expand too far");
          }
          documents.add(JSON.valueToTree(document));
        }
      }
    } catch (MarkedYamlEngineException e) {
      String place = e.getProblemMark().map(mark -> " at line " + (mark.getLine() + 1)).orElse("");
      throw new BadInputException(file + ": not valid YAML" + place + ": " + e.getProblem(), e);
    } catch (YamlEngineException | IllegalArgumentException e) {
      throw new BadInputException(file + ": not valid YAML: " + Text.cause(e), e);
    } catch (StackOverflowError e) {
      throw new BadInputException(file + ": nested too deeply", e);
    }
    return documents;
  }

  /** Counts values as aliases will expand them; negative when there are too many. */
  private static int budgetLeft(@Nullable Object value, int budget, int depth) {
    Collection<?> children =
        value instanceof Map<?, ?> map
            ? map.values()
            : value instanceof Collection<?> list ? list : List.of();
    int left = depth > MAX_DEPTH ? -1 : budget - 1;
    for (Iterator<?> each = children.iterator(); left >= 0 && each.hasNext(); ) {
      left = budgetLeft(each.next(), left, depth + 1);
    }
    return left;
  }
}
