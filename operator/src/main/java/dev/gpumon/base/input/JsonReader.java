package dev.gpumon.base.input;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Path;

/**
 * Reads the documents of a JSON file for {@link Documents}. It hands over the items of a list one
 * at a time, so that the pods of a whole cluster pass through a small heap.
 */
final class JsonReader {
  private static final long NO_LIMIT = -1;

  private JsonReader() {}

  static void read(Path file, Reader text, Documents.Limit limit, Documents.Sink sink)
      throws IOException {
    long maxTokens = limit.streams() ? NO_LIMIT : limit.values();
    JsonFactory parsers =
        JsonFactory.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .streamReadConstraints(StreamReadConstraints.builder().maxTokenCount(maxTokens).build())
            .build();
    try (JsonParser parser = parsers.createParser(text)) {
      while (parser.nextToken() != null) {
        sink.document(
            parser.isExpectedStartObjectToken()
                ? readObject(parser, sink)
                : Documents.JSON.readTree(parser));
      }
    } catch (JsonProcessingException e) {
      throw new BadInputException(file + ": not valid JSON" + place(e) + cause(e), e);
    }
  }

  private static ObjectNode readObject(JsonParser parser, Documents.Sink sink) throws IOException {
    ObjectNode document = Documents.JSON.createObjectNode();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = parser.currentName();
      if (parser.nextToken() == JsonToken.START_ARRAY && name.equals("items")) {
        document.putArray(name);
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          sink.item(document, Documents.JSON.readTree(parser));
        }
      } else {
        document.set(name, Documents.JSON.readTree(parser));
      }
    }
    return document;
  }

  private static String place(JsonProcessingException error) {
    JsonLocation at = error.getLocation();
    return at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr();
  }

  /** Jackson's message is repeated only in the cases where it quotes no value of the file. */
  private static String cause(JsonProcessingException error) {
    String message = error.getOriginalMessage();
    if (message.contains("end-of-input")) {
      return ": the file is cut short";
    }
    if (message.startsWith("Duplicate") || error instanceof StreamConstraintsException) {
      return ": " + message;
    }
    return "";
  }
}
