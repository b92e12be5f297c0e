package dev.gpumon.base.terminal;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import java.time.temporal.Temporal;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The same columns that a {@link Csv} takes, as a list of objects. */
public final class Json {

  private Json() {}

  public static <T> ArrayNode of(Map<String, Function<T, @Nullable Object>> fields, List<T> items) {
    ArrayNode list = Documents.JSON.createArrayNode();
    for (T item : items) {
      ObjectNode object = list.addObject();
      fields.forEach(
          (name, field) -> {
            Object value = field.apply(item);
            object.putPOJO(name, value instanceof Temporal ? value.toString() : value);
          });
    }
    return list;
  }
}
