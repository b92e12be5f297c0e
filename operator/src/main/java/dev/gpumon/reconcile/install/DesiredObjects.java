package dev.gpumon.reconcile.install;

import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/** What one feature wants to exist in our namespace, and what it has found. */
public record DesiredObjects(List<HasMetadata> objects, List<ConditionUpdate> findings) {
  public static DesiredObjects of(List<HasMetadata> objects) {
    return new DesiredObjects(objects, List.of());
  }
}
