package dev.gpumon.controller.plan;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/** What one feature wants to exist in our namespace, and what it has found. */
record Part(List<HasMetadata> objects, List<Finding> findings) {
  static Part of(List<HasMetadata> objects) {
    return new Part(objects, List.of());
  }
}
