package dev.gpumon.base.kube.connection;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;

/** Makes clients of the API server. */
public final class ApiClients {
  private ApiClients() {}

  /** A client from the kubeconfig or the pod's service account. It gives up soon: callers retry. */
  public static KubernetesClient connect() {
    Config config = autoConfigure();
    // HTTP/2 would buffer megabytes of each list, and let one dead connection hold up every
    // request.
    config.setHttp2Disable(true);
    return connect(config, new JdkHttpClientFactory());
  }

  public static Config autoConfigure() {
    Config config = Config.autoConfigure(null);
    if (config.getCurrentContext() == null && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
      throw new BadInputException(
          "no cluster is configured: set KUBECONFIG to a file with a current-context, or run this"
              + " in a pod");
    }
    return config;
  }

  public static KubernetesClient connect(Config config, HttpClient.Factory http) {
    config.setRequestRetryBackoffLimit(2);
    return new KubernetesClientBuilder()
        .withConfig(config)
        .withHttpClientFactory(http)
        .withKubernetesSerialization(Kube.SERIALIZATION)
        .build();
  }
}
