package dev.gpumon.controller.plan;

import dev.gpumon.support.BadInputException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one feature wants to exist in our namespace, and what it has found.
 *
 * @param frozen a component whose objects are left as they are, because it cannot be planned now
 */
record Part(List<HasMetadata> objects, List<Finding> findings, @Nullable String frozen) {
  Part(List<HasMetadata> objects, List<Finding> findings) {
    this(objects, findings, null);
  }

  static Part of(List<HasMetadata> objects) {
    return new Part(objects, List.of());
  }

  /** A mistake in one optional component stops nothing else, nor what of it already runs. */
  static Part orFrozen(String component, String condition, Supplier<Part> plan) {
    try {
      return plan.get();
    } catch (BadInputException e) {
      return new Part(
          List.of(),
          List.of(
              new Finding(
                  condition,
                  false,
                  Finding.MISCONFIGURED,
                  e.getMessage() + ". What runs of it is left as it is.")),
          component);
    }
  }
}
