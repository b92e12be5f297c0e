package dev.gpumon.reconcile;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Decides whether a live object still is what we want, whatever the server or others have added to
 * it.
 */
final class Drift {
  /** A comparison cannot see that we no longer want a field; a hash of what we wanted can. */
  static final String HASH = Names.GROUP + "/desired-hash";

  private Drift() {}

  static HasMetadata stamped(HasMetadata wanted) {
    HasMetadata copy = Kube.SERIALIZATION.clone(wanted);
    copy.getMetadata().getAnnotations().put(HASH, Text.hash(Kube.SERIALIZATION.asJson(wanted)));
    return copy;
  }

  static boolean matches(HasMetadata stamped, HasMetadata live) {
    return within(
        Kube.SERIALIZATION.convertValue(stamped, JsonNode.class),
        Kube.SERIALIZATION.convertValue(live, JsonNode.class));
  }

  private static boolean within(JsonNode wanted, JsonNode live) {
    if (wanted.isObject()) {
      return wanted
          .propertyStream()
          .allMatch(
              field ->
                  Set.of("limits", "requests").contains(field.getKey())
                      ? sameAmounts(field.getValue(), live.path(field.getKey()))
                      : within(field.getValue(), live.path(field.getKey())));
    }
    if (wanted.isArray()) {
      // Lists keyed by name are shared with other writers; any other list is ours whole.
      return wanted.valueStream().allMatch(item -> item.has("name"))
          ? wanted
              .valueStream()
              .allMatch(item -> live.valueStream().anyMatch(other -> within(item, other)))
          : wanted.size() == live.size()
              && IntStream.range(0, wanted.size())
                  .allMatch(i -> within(wanted.get(i), live.path(i)));
    }
    // The server leaves out some fields that hold their zero value.
    return live.isMissingNode()
        ? Set.of("", "false").contains(wanted.asText())
        : wanted.asText().equals(live.asText());
  }

  /** The server respells quantities: 0.5 comes back as 500m. */
  private static boolean sameAmounts(JsonNode wanted, JsonNode live) {
    return wanted
        .propertyStream()
        .allMatch(
            amount ->
                live.has(amount.getKey())
                    && new Quantity(amount.getValue().asText())
                            .compareTo(new Quantity(live.get(amount.getKey()).asText()))
                        == 0);
  }
}
