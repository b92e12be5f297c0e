package dev.gpumon.fleet.cli;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.terminal.Arguments;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The options with which {@code top} and {@code ps} show less than the whole fleet. This is a
 * picocli mixin.
 */
public final class ScopeOptions {

  @Option(names = "--node", paramLabel = "NAME", description = "Only this node.")
  @Nullable String node;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Only pods of this namespace. The right to view it is enough.")
  @Nullable String namespaceOption;

  @Option(
      names = {"-A", "--all-namespaces"},
      description = "Every namespace, which is the default.")
  boolean allNamespaces;

  /** Null stands for all namespaces. */
  public @Nullable String namespace() {
    return allNamespaces || namespaceOption == null
        ? null
        : Arguments.namespace("--namespace", namespaceOption);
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
