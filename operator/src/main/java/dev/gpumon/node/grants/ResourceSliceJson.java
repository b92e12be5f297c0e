package dev.gpumon.node.grants;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The fields of a ResourceSlice that {@link Claims} reads, in any served version. */
public record ResourceSliceJson(Spec spec) {
  public record Spec(String driver, Pool pool, List<Device> devices) {}

  public record Pool(String name) {}

  /**
   * One device that a driver publishes.
   *
   * @param capacity each is an object with a {@code value}, but a bare quantity before v1beta1
   * @param basic where v1beta1 and earlier versions have the attributes and the capacity
   */
  public record Device(
      String name,
      Map<String, Attribute> attributes,
      Map<String, JsonNode> capacity,
      @Nullable Device basic) {
    String attribute(String key) {
      Attribute attribute = details().attributes().get(key);
      return attribute == null ? "" : attribute.string();
    }

    Map<String, String> quantities() {
      Map<String, String> quantities = new HashMap<>();
      details()
          .capacity()
          .forEach(
              (key, amount) ->
                  quantities.put(
                      key, (amount.isObject() ? amount.path("value") : amount).asText()));
      return quantities;
    }

    private Device details() {
      return basic != null ? basic : this;
    }
  }

  public record Attribute(String string) {}
}
