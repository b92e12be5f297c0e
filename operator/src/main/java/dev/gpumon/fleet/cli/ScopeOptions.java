package dev.gpumon.fleet.cli;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.Arguments;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options by which top and ps show less than the fleet. */
public final class ScopeOptions {

  @Option(names = "--node", paramLabel = "NAME", description = "Only this node.")
  @Nullable String node;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Only pods of this namespace. The right to view it is enough.")
  @Nullable String named;

  @Option(
      names = {"-A", "--all-namespaces"},
      description = "Every namespace, which is the default.")
  boolean everywhere;

  public @Nullable String namespace() {
    return everywhere || named == null ? null : Arguments.namespace("--namespace", named);
  }

  /** For when nothing was found there: a misspelt namespace must not look like a clean one. */
  public static void requireNamespace(KubernetesClient client, @Nullable String namespace) {
    try {
      if (namespace != null && client.raw("/api/v1/namespaces/" + namespace) == null) {
        throw new BadInputException("--namespace: there is no namespace named " + namespace);
      }
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
    }
  }
}
