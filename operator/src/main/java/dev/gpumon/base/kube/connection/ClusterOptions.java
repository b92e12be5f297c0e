package dev.gpumon.base.kube.connection;

import io.fabric8.kubernetes.client.KubernetesClient;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options by which a command chooses its cluster and its user, as kubectl's do. */
public final class ClusterOptions extends KubeconfigOptions {

  @Option(names = "--context", paramLabel = "NAME", description = "As for kubectl.")
  @Nullable String context;

  public KubernetesClient connect() {
    return connect(context);
  }
}
