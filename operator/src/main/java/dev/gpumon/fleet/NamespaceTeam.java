package dev.gpumon.fleet;

import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A namespace and its team, which is the value of its team label or else its name. */
public record NamespaceTeam(String namespace, String team, @Nullable Instant created) {
  public static ResourceQuery<NamespaceTeam> byLabel(String teamLabel) {
    return ResourceQuery.of(
        "the namespaces' label " + teamLabel,
        ApiPaths.core(null, "namespaces"),
        Metadata.Only.class,
        object -> of(object.metadata(), teamLabel));
  }

  private static NamespaceTeam of(Metadata namespace, String teamLabel) {
    String label = namespace.labels().getOrDefault(teamLabel, "");
    return new NamespaceTeam(
        namespace.name(),
        label.isEmpty() ? namespace.name() : label,
        namespace.creationTimestamp());
  }
}
