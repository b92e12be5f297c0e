package dev.gpumon.base.kube;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.net.URLEncoder;
import org.jspecify.annotations.Nullable;

/** Builds the paths of the API server's collections, for a {@link ResourceQuery}. */
public final class ApiPaths {
  private ApiPaths() {}

  /** The path of a core kind, such as "pods". A null namespace stands for all namespaces. */
  public static String core(@Nullable String namespace, String plural) {
    return collection("/api/v1", namespace, plural);
  }

  /** The path of a model class's kind. A null namespace stands for the whole cluster. */
  public static String of(Class<? extends HasMetadata> type, @Nullable String namespace) {
    String root = HasMetadata.getGroup(type).isEmpty() ? "/api/" : "/apis/";
    return collection(
        root + HasMetadata.getApiVersion(type), namespace, HasMetadata.getPlural(type));
  }

  private static String collection(String api, @Nullable String namespace, String plural) {
    return api + (namespace == null ? "" : "/namespaces/" + namespace) + "/" + plural;
  }

  public static String withParameter(String path, String name, String value) {
    return path + (path.contains("?") ? "&" : "?") + name + "=" + URLEncoder.encode(value, UTF_8);
  }

  /** The whole URL of a path on this client's server. */
  public static String url(KubernetesClient client, String path) {
    return client.getMasterUrl().toString().replaceFirst("/$", "") + path;
  }
}
