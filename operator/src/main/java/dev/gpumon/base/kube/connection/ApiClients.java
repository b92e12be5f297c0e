package dev.gpumon.base.kube.connection;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Makes clients of the API server. Our pods call {@link #connect()}. Commands go through {@link
 * ClusterOptions}, which adds kubectl's options.
 */
public final class ApiClients {
  static final String NO_CLUSTER =
      "no cluster is configured: set KUBECONFIG to a file with a current-context, or run this in a"
          + " pod";

  private ApiClients() {}

  /** Connects with the pod's service account or, outside a pod, with the kubeconfig. */
  public static KubernetesClient connect() {
    Config config = autoConfigure();
    // HTTP/2 would buffer megabytes of each list, and one dead connection would delay every
    // request.
    config.setHttp2Disable(true);
    return connect(config);
  }

  /** The client retries only twice, since its callers retry too. */
  public static KubernetesClient connect(Config config) {
    return connectTo(config, null);
  }

  static KubernetesClient connectTo(Config config, @Nullable String tlsServerName) {
    // With the default of five, a few requests that hang would delay all others.
    config.setMaxConcurrentRequestsPerHost(config.getMaxConcurrentRequests());
    config.setRequestRetryBackoffLimit(2);
    return new KubernetesClientBuilder()
        .withConfig(config)
        .withHttpClientFactory(new ApiHttp(config, tlsServerName))
        .withKubernetesSerialization(Kube.SERIALIZATION)
        .build();
  }

  static Config autoConfigure() {
    Config config = Config.autoConfigure(null);
    if (config.getCurrentContext() == null && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
      throw new BadInputException(NO_CLUSTER);
    }
    return config;
  }
}
