package dev.gpumon.reconcile.install;

import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/**
 * What one feature's planner returns.
 *
 * @param objects what should exist in our namespace
 */
public record DesiredObjects(List<HasMetadata> objects, List<ConditionUpdate> conditions) {
  public static DesiredObjects of(List<HasMetadata> objects) {
    return new DesiredObjects(objects, List.of());
  }
}
