package dev.gpumon.capacity.cli;

import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.List;
import java.util.Locale;

/**
 * The objects in which batch schedulers say why they hold work back. The newest version comes
 * first.
 */
public enum QueueKind {
  KUEUE("Kueue", "kueue.x-k8s.io", "Workload", "v1beta2", "v1beta1"),
  VOLCANO("Volcano", "scheduling.volcano.sh", "PodGroup", "v1beta1"),
  KAI("KAI", "scheduling.run.ai", "PodGroup", "v2alpha2");

  private final String product;
  private final String group;
  private final String kind;

  @SuppressWarnings("Immutable") // The list is unmodifiable.
  private final List<String> versions;

  QueueKind(String product, String group, String kind, String... versions) {
    this.product = product;
    this.group = group;
    this.kind = kind;
    this.versions = List.of(versions);
  }

  String product() {
    return product;
  }

  public List<ResourceDefinitionContext> versions() {
    return versions.stream()
        .map(
            version ->
                new ResourceDefinitionContext.Builder()
                    .withGroup(group)
                    .withVersion(version)
                    .withKind(kind)
                    .withPlural(kind.toLowerCase(Locale.ROOT) + "s")
                    .withNamespaced(true)
                    .build())
        .toList();
  }
}
