package dev.gpumon.reconcile.install;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.Map;
import java.util.TreeMap;

/**
 * Makes the metadata of the objects that the planners install, so that all have the same labels.
 */
public final class ObjectMetadata {
  private ObjectMetadata() {}

  /**
   * There is no app.kubernetes.io/instance: Argo CD would take the object for its own and prune it.
   */
  private static Map<String, String> labels(String component) {
    return new TreeMap<>(
        Map.of(
            "app.kubernetes.io/name",
            "gpumon",
            "app.kubernetes.io/managed-by",
            Names.OPERATOR,
            Names.COMPONENT_LABEL,
            component));
  }

  /** A label of the user never replaces one of ours. */
  public static Map<String, String> labels(String component, Map<String, String> userLabels) {
    Map<String, String> labels = labels(component);
    userLabels.forEach(labels::putIfAbsent);
    return labels;
  }

  public static ObjectMetaBuilder of(
      String namespace, String name, String component, Map<String, String> userLabels) {
    return new ObjectMetaBuilder()
        .withNamespace(namespace)
        .withName(name)
        .withLabels(labels(component, userLabels));
  }
}
