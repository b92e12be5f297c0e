package dev.gpumon.base.kube;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Objects of the API server, and what is kept of each.
 *
 * @param what names them in a message
 * @param keep gives null for an object that is of no interest
 * @param most how many may be kept, for objects that anyone can create
 */
public record ResourceQuery<T>(
    String what, String path, Fields fields, Function<JsonNode, @Nullable T> keep, int most) {
  public ResourceQuery(
      String what, String path, Fields fields, Function<JsonNode, @Nullable T> keep) {
    this(what, path, fields, keep, Integer.MAX_VALUE);
  }

  public ResourceQuery<T> labelled(String selector) {
    return new ResourceQuery<>(
        what, ApiStream.with(path, "labelSelector", selector), fields, keep, most);
  }

  public ResourceQuery<T> where(String fieldSelector) {
    return new ResourceQuery<>(
        what, ApiStream.with(path, "fieldSelector", fieldSelector), fields, keep, most);
  }

  /** Empty for someone who may not list them. */
  public List<T> listIfAllowed(KubernetesClient client) {
    return listUnless(403, client);
  }

  /** Empty where the cluster has no such kind. */
  public List<T> listIfServed(KubernetesClient client) {
    return listUnless(404, client);
  }

  private List<T> listUnless(int code, KubernetesClient client) {
    try {
      return list(client);
    } catch (KubernetesClientException e) {
      if (e.getCode() != code) {
        throw e;
      }
      return List.of();
    }
  }

  /**
   * From the server's cache, which may be a moment behind. Many custom resources come five times as
   * fast.
   */
  public List<T> listCached(KubernetesClient client) {
    return collect(each -> ApiStream.listCached(client, path, fields, each));
  }

  /** As they are now. */
  public List<T> list(KubernetesClient client) {
    return collect(each -> ApiStream.list(client, path, fields, each));
  }

  private List<T> collect(Consumer<Consumer<JsonNode>> listing) {
    List<T> kept = new ArrayList<>();
    listing.accept(object -> Optional.ofNullable(keep.apply(object)).ifPresent(kept::add));
    return kept;
  }
}
