package dev.gpumon.base.kube;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One object of a list or a watch. Its name and version are known even if it did not bind, and even
 * if its record does not ask for them.
 *
 * @param value the bound record; null if the object did not bind, and then {@code error} says why
 * @param code of a Status, which a watch sends in place of an object when it fails
 * @param message of a Status
 */
record StreamedObject<R>(
    String namespace,
    String name,
    String version,
    @Nullable R value,
    String error,
    int code,
    String message) {

  /** Reads the value that starts at a parser's current token. */
  interface Binder<R> {
    R bind(JsonParser parser) throws IOException;
  }

  /**
   * Reads the object that starts at the parser's current token, up to its last token. Throws only
   * if the stream itself is broken.
   */
  static <R> StreamedObject<R> read(JsonParser stream, Binder<R> binder) throws IOException {
    var parser = new IdentityParser(stream);
    R value = null;
    String error = "";
    try {
      value = binder.bind(parser);
    } catch (JacksonException | RuntimeException e) {
      rethrowIfStreamIsBroken(e);
      error = ApiJson.describe(e);
    }
    parser.skipTo(parser.objectDepth - 1);
    return new StreamedObject<>(
        parser.namespace, parser.name, parser.version, value, error, parser.code, parser.message);
  }

  /** Jackson reports a broken connection inside a list as a failure to bind that list. */
  private static void rethrowIfStreamIsBroken(Exception error) throws IOException {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof IOException broken
          && (cause instanceof JsonParseException || !(cause instanceof JacksonException))) {
        throw broken;
      }
    }
  }

  /** Returns namespace/name, or only the name for an object of the whole cluster. */
  String key() {
    return namespace.isEmpty() ? name : namespace + "/" + name;
  }

  /** Notes an object's identity as its tokens pass, whether the binder reads or skips them. */
  private static final class IdentityParser extends JsonParserDelegate {
    private final int objectDepth;
    private String namespace = "";
    private String name = "";
    private String version = "";
    private int code;
    private String message = "";

    IdentityParser(JsonParser stream) {
      super(stream);
      objectDepth = depth();
    }

    @Override
    public JsonToken nextToken() throws IOException {
      JsonToken token = delegate.nextToken();
      if (token == null) {
        throw new JsonEOFException(delegate, null, "the API server's answer ends too early");
      }
      if (token == JsonToken.VALUE_STRING || token == JsonToken.VALUE_NUMBER_INT) {
        note(getParsingContext());
      }
      return token;
    }

    @Override
    public JsonToken nextValue() throws IOException {
      JsonToken token = nextToken();
      return token == JsonToken.FIELD_NAME ? nextToken() : token;
    }

    @Override
    public JsonParser skipChildren() throws IOException {
      if (hasToken(JsonToken.START_OBJECT) || hasToken(JsonToken.START_ARRAY)) {
        skipTo(depth() - 1);
      }
      return this;
    }

    void skipTo(int depth) throws IOException {
      while (depth() > depth) {
        nextToken();
      }
    }

    private int depth() {
      return getParsingContext().getNestingDepth();
    }

    private void note(JsonStreamContext context) throws IOException {
      int level = context.getNestingDepth() - objectDepth;
      if (level == 0) {
        noteStatus(context.getCurrentName());
      } else if (level == 1
          && context.inObject()
          && "metadata".equals(context.getParent().getCurrentName())) {
        noteMetadata(context.getCurrentName());
      }
    }

    private void noteStatus(String field) throws IOException {
      if (field.equals("code") && hasToken(JsonToken.VALUE_NUMBER_INT)) {
        code = getNumberValue().intValue();
      } else if (field.equals("message")) {
        message = getText();
      }
    }

    private void noteMetadata(String field) throws IOException {
      switch (field) {
        case "namespace" -> namespace = getText();
        case "name" -> name = getText();
        case "resourceVersion" -> version = getText();
        default -> {}
      }
    }
  }
}
