package dev.gpumon.base.kube;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.exc.InvalidNullException;
import com.fasterxml.jackson.databind.exc.ValueInstantiationException;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;

/**
 * Binds the JSON of an API object to a record that names only the fields that its reader needs.
 * {@link RecordBinding} has the rules for unknown and missing fields.
 */
public final class ApiJson {
  private static final ObjectMapper MAPPER = mapper();

  private ApiJson() {}

  private static ObjectMapper mapper() {
    var mapper = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    // The constructor sets the mapper up for fabric8's model classes, which a record may contain.
    var unused = new KubernetesSerialization(mapper, false);
    return mapper.registerModule(new RecordBinding());
  }

  /**
   * Binds a tree, such as one that was read from a file. A null or missing node binds like an empty
   * object.
   *
   * @throws IllegalArgumentException if it does not fit; the message names the field and quotes no
   *     value
   */
  public static <T> T bind(JsonNode tree, Class<T> type) {
    boolean absent = tree.isNull() || tree.isMissingNode();
    try {
      return MAPPER.treeToValue(absent ? MAPPER.createObjectNode() : tree, type);
    } catch (IOException e) {
      throw new IllegalArgumentException(describe(e));
    }
  }

  /** Binds one of fabric8's model objects, or a map. Throws like {@link #bind}. */
  public static <T> T convert(Object model, Class<T> type) {
    return bind(MAPPER.valueToTree(model), type);
  }

  /** Binds the value that starts at the parser's current token. */
  static <T> T read(JsonParser parser, Class<T> type) throws IOException {
    return MAPPER.readValue(parser, type);
  }

  /** Says why a value did not bind. Jackson's own message may quote it, and it may be a secret. */
  static String describe(Exception error) {
    if (error instanceof ValueInstantiationException || error instanceof RuntimeException) {
      return Text.cause(error);
    }
    if (error instanceof JsonMappingException mapping && !mapping.getPath().isEmpty()) {
      return Text.printable(Documents.pathOf(mapping).replaceFirst("^\\.", ""), 200)
          + (error instanceof InvalidNullException ? " is missing" : " has an unexpected value");
    }
    return "it has an unexpected form";
  }
}
