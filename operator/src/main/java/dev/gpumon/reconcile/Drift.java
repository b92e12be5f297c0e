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
 * Tells the {@link Applier} whether a live object still is what we want, whatever the server or
 * other writers have added to it. It compares objects of any kind, so it works on JSON trees.
 */
final class Drift {
  /** A comparison cannot see that we no longer want a field, but a hash of what we wanted can. */
  static final String HASH = Names.GROUP + "/desired-hash";

  private Drift() {}

  /** Returns a copy that has the {@link #HASH} annotation. */
  static HasMetadata withHash(HasMetadata wanted) {
    HasMetadata copy = Kube.SERIALIZATION.clone(wanted);
    copy.getMetadata().getAnnotations().put(HASH, Text.hash(Kube.SERIALIZATION.asJson(wanted)));
    return copy;
  }

  /** {@code wanted} must come from {@link #withHash}. */
  static boolean matches(HasMetadata wanted, HasMetadata live) {
    return isContained(
        Kube.SERIALIZATION.convertValue(wanted, JsonNode.class),
        Kube.SERIALIZATION.convertValue(live, JsonNode.class));
  }

  private static boolean isContained(JsonNode wanted, JsonNode live) {
    if (wanted.isObject()) {
      return wanted
          .propertyStream()
          .allMatch(
              field -> fieldMatches(field.getKey(), field.getValue(), live.path(field.getKey())));
    }
    if (wanted.isArray()) {
      return listMatches(wanted, live);
    }
    // The server leaves out some fields that hold their zero value.
    return live.isMissingNode()
        ? Set.of("", "false").contains(wanted.asText())
        : wanted.asText().equals(live.asText());
  }

  private static boolean fieldMatches(String name, JsonNode wanted, JsonNode live) {
    boolean holdsAmounts = name.equals("limits") || name.equals("requests");
    return holdsAmounts ? sameAmounts(wanted, live) : isContained(wanted, live);
  }

  /** Other writers may add to a list whose items have names. Any other list is wholly ours. */
  private static boolean listMatches(JsonNode wanted, JsonNode live) {
    if (wanted.valueStream().allMatch(item -> item.has("name"))) {
      return wanted
          .valueStream()
          .allMatch(item -> live.valueStream().anyMatch(other -> isContained(item, other)));
    }
    return wanted.size() == live.size()
        && IntStream.range(0, wanted.size())
            .allMatch(i -> isContained(wanted.get(i), live.path(i)));
  }

  /** The server spells quantities in its own way: 0.5 comes back as 500m. */
  private static boolean sameAmounts(JsonNode wanted, JsonNode live) {
    return wanted
        .propertyStream()
        .allMatch(
            amount ->
                live.has(amount.getKey())
                    && sameAmount(amount.getValue(), live.get(amount.getKey())));
  }

  private static boolean sameAmount(JsonNode wanted, JsonNode live) {
    return new Quantity(wanted.asText()).compareTo(new Quantity(live.asText())) == 0;
  }
}
