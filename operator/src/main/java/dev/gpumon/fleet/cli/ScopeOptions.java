package dev.gpumon.fleet.cli;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * The options with which {@code top} and {@code ps} show less than the whole fleet. This is a
 * picocli mixin.
 */
public final class ScopeOptions {

  @Option(names = "--node", paramLabel = "NAME", description = "Only this node.")
  @Nullable String node;

  @Mixin NamespaceOption namespaces = new NamespaceOption();

  /** Null stands for all namespaces. */
  public @Nullable String namespace() {
    return namespaces.namespace();
  }

  /**
   * Throws if the namespace does not exist, as far as the user may know that. Call it when nothing
   * was found there, because a misspelt namespace must not look like a clean one.
   */
  public static void requireNamespace(KubernetesClient client, @Nullable String namespace) {
    if (namespace == null) {
      return;
    }
    try {
      if (ApiStream.get(client, "/api/v1/namespaces/" + namespace, Metadata.OnlyBasic.class)
          .isEmpty()) {
        throw new BadInputException("--namespace: there is no namespace named " + namespace);
      }
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
    }
  }
}
