package dev.gpumon.base.kube;

import dev.gpumon.base.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Says which objects of the API server to read, and what to keep of each. List it once, or follow
 * it with a {@link WatchCache}.
 *
 * <p>Each object is bound to a record as it streams in (see {@link ApiJson}), so that only one is
 * in memory at a time. An object that does not bind costs only itself: see {@link #ifUnreadable}.
 * Immutable.
 */
public final class ResourceQuery<T> {
  /** Turns a streamed object into what is kept of it. */
  record Mapping<R, T>(
      StreamedObject.Binder<R> binder,
      Function<R, @Nullable T> keep,
      Function<Unreadable, @Nullable T> ifUnreadable) {

    @Nullable T apply(StreamedObject<R> object) {
      R value = object.value();
      String error = object.error();
      if (value != null) {
        try {
          return keep.apply(value);
        } catch (IllegalArgumentException e) {
          error = Text.cause(e);
        }
      }
      return ifUnreadable.apply(new Unreadable(object.namespace(), object.name(), error));
    }

    Mapping<R, T> withFallback(Function<Unreadable, @Nullable T> fallback) {
      return new Mapping<>(binder, keep, fallback);
    }
  }

  private final String what;
  private final String path;
  private final Mapping<?, T> mapping;
  private final int maxItems;
  private final ApiStream.Paging paging;

  private ResourceQuery(
      String what, String path, Mapping<?, T> mapping, int maxItems, ApiStream.Paging paging) {
    this.what = what;
    this.path = path;
    this.mapping = mapping;
    this.maxItems = maxItems;
    this.paging = paging;
  }

  /**
   * Binds each object to {@code type}, and keeps what {@code keep} makes of it.
   *
   * @param what names the objects in a message, such as "the agent pods"
   * @param keep returns null for an object that is of no interest. If it throws {@link
   *     IllegalArgumentException}, the object counts as unreadable.
   */
  public static <R, T> ResourceQuery<T> of(
      String what, String path, Class<R> type, Function<R, @Nullable T> keep) {
    var mapping =
        new Mapping<R, T>(
            parser -> ApiJson.read(parser, type),
            keep,
            object -> {
              LoggerFactory.getLogger(ResourceQuery.class)
                  .warn("cannot read {} of {}: {}", object.name(), what, object.error());
              return null;
            });
    return new ResourceQuery<>(what, path, mapping, Integer.MAX_VALUE, ApiStream.Paging.DEFAULT);
  }

  /** Keeps each record as it was bound. */
  public static <T> ResourceQuery<T> of(String what, String path, Class<T> type) {
    return of(what, path, type, object -> object);
  }

  /**
   * Keeps a substitute for an object that does not bind, so that it does not count as absent.
   * Without this, such an object is logged and left out.
   */
  public ResourceQuery<T> ifUnreadable(Function<Unreadable, @Nullable T> substitute) {
    return new ResourceQuery<>(what, path, mapping.withFallback(substitute), maxItems, paging);
  }

  /** Makes a {@link WatchCache} fail above this size. For objects that anyone can create. */
  public ResourceQuery<T> atMost(int items) {
    return new ResourceQuery<>(what, path, mapping, items, paging);
  }

  public ResourceQuery<T> labelled(String selector) {
    return withParameter("labelSelector", selector);
  }

  public ResourceQuery<T> where(String fieldSelector) {
    return withParameter("fieldSelector", fieldSelector);
  }

  private ResourceQuery<T> withParameter(String name, String value) {
    return new ResourceQuery<>(
        what, ApiPaths.withParameter(path, name, value), mapping, maxItems, paging);
  }

  /** Asks the server to send only the metadata in a list. A watch still gets whole objects. */
  public ResourceQuery<T> metadataOnly() {
    return new ResourceQuery<>(
        what, path, mapping, maxItems, new ApiStream.Paging(paging.size(), true));
  }

  /** Sets smaller pages for large objects. The server reads a whole page before it answers. */
  public ResourceQuery<T> inPagesOf(int size) {
    return new ResourceQuery<>(
        what, path, mapping, maxItems, new ApiStream.Paging(size, paging.metadataOnly()));
  }

  public String what() {
    return what;
  }

  public String path() {
    return path;
  }

  Mapping<?, T> mapping() {
    return mapping;
  }

  int maxItems() {
    return maxItems;
  }

  /** Lists the objects, with everything that was written before the call. */
  public List<T> list(KubernetesClient client) {
    List<T> kept = new ArrayList<>();
    forEach(client, kept::add);
    return kept;
  }

  /**
   * Lists from the server's cache, which may be a moment behind. A long list of custom resources
   * comes five times as fast.
   */
  public List<T> listCached(KubernetesClient client) {
    List<T> kept = new ArrayList<>();
    forEachCached(client, kept::add);
    return kept;
  }

  /** Returns an empty list to a user who may not list the objects. */
  public List<T> listIfAllowed(KubernetesClient client) {
    return listUnless(403, client);
  }

  /** Returns an empty list if the cluster has no such kind. */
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

  /** Like {@link #list}, but hands over one item at a time. */
  public ApiStream.Listed forEach(KubernetesClient client, Consumer<T> each) {
    return stream(client, paging.firstPage(path), mapping, each);
  }

  /** Like {@link #listCached}, but hands over one item at a time. */
  public ApiStream.Listed forEachCached(KubernetesClient client, Consumer<T> each) {
    return stream(client, ApiStream.cached(path), mapping, each);
  }

  private <R> ApiStream.Listed stream(
      KubernetesClient client, String firstPage, Mapping<R, T> typed, Consumer<T> each) {
    return ApiStream.pages(
        client,
        firstPage,
        paging,
        typed.binder(),
        object -> Optional.ofNullable(typed.apply(object)).ifPresent(each));
  }
}
