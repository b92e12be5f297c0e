package dev.gpumon.base.kube;

import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the result of a {@link ResourceQuery} in memory, and keeps it current by a watch on a
 * thread of its own.
 *
 * <p>We do not use fabric8's informers, for three reasons. An informer binds a whole page of whole
 * objects, so tenants' padded pods can fill the heap. An object that does not bind closes its
 * watch. And it notices a silent watch only after minutes, whereas this cache asks the server to
 * end each watch on time, and reports itself stale if that does not happen.
 */
public final class WatchCache<T> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WatchCache.class);

  /** A failure that passes within this time is not reported. */
  private static final Duration GRACE = Duration.ofSeconds(10);

  /** A watch after a failure is short, so that its end soon shows that all is well again. */
  private static final Duration PERIOD_AFTER_FAILURE = Duration.ofSeconds(3);

  private static final long NOT_SERVED_RETRY_MILLIS = 5000;
  private static final long FIRST_RETRY_MILLIS = 500;
  private static final long MAX_RETRY_MILLIS = 8000;

  private record Failure(String cause, long sinceNanos) {}

  private final KubernetesClient client;
  private final ResourceQuery<T> query;
  private final Duration period;
  private final Consumer<String> onChange;
  private final Map<String, T> items = new ConcurrentHashMap<>();
  private final CountDownLatch answered = new CountDownLatch(1);
  private final Thread thread;
  private @Nullable String version;
  private volatile long lastHeardNanos = System.nanoTime();
  private volatile @Nullable Failure failure;
  private volatile boolean listed;
  private volatile boolean served = true;
  private volatile boolean closed;

  /**
   * Starts to list and watch at once.
   *
   * @param period how long one watch lasts, and so how soon a silent one is noticed
   * @param onChange gets the key of an item that changed, or an empty key if the state of the whole
   *     cache has changed
   */
  public WatchCache(
      KubernetesClient client, ResourceQuery<T> query, Duration period, Consumer<String> onChange) {
    this.client = client;
    this.query = query;
    this.period = period;
    this.onChange = onChange;
    thread = Threads.named("watch").newThread(this::run);
    thread.start();
  }

  /** Returns the items in no order. They are current only while {@link #problem} is null. */
  public List<T> items() {
    return List.copyOf(items.values());
  }

  /** The key is namespace/name, or just the name. */
  public Optional<T> get(String key) {
    return Optional.ofNullable(items.get(key));
  }

  public boolean listed() {
    return listed;
  }

  /** False while the server has no such kind. */
  public boolean served() {
    return served;
  }

  /** Whether the first list is under way, and nothing has failed so far. */
  public boolean loading() {
    return !listed && failure == null && !silent();
  }

  /** Waits until the first list has succeeded or failed. */
  public void awaitAnswer(Duration timeout) {
    try {
      var unused = answered.await(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Says why the items may be stale, or returns null if they are current. */
  public @Nullable String problem() {
    Failure last = failure;
    if (last != null && mustReport(last)) {
      return "cannot watch " + query.what() + ": " + last.cause();
    }
    if (!listed) {
      return "the first list of " + query.what() + " has not ended";
    }
    return silent() ? "the watch of " + query.what() + " has gone silent" : null;
  }

  private boolean mustReport(Failure last) {
    return !listed || silent() || System.nanoTime() - last.sinceNanos() > GRACE.toNanos();
  }

  private boolean silent() {
    return System.nanoTime() - lastHeardNanos > period.plus(GRACE).toNanos();
  }

  private void run() {
    try {
      long backoffMillis = FIRST_RETRY_MILLIS;
      while (!closed) {
        long start = System.nanoTime();
        boolean listing = version == null;
        listOrWatch();
        if (listing && version != null) {
          // The list has succeeded, so its watch starts at once.
          continue;
        }
        backoffMillis =
            failure == null ? FIRST_RETRY_MILLIS : Math.min(MAX_RETRY_MILLIS, backoffMillis * 2);
        long elapsedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        Thread.sleep(Math.max(0, retryDelayMillis(backoffMillis) - elapsedMillis));
      }
    } catch (InterruptedException e) {
      // It was closed.
    }
  }

  /** The delay is random, so that agents that lose the server together do not return together. */
  private long retryDelayMillis(long backoffMillis) {
    return served
        ? ThreadLocalRandom.current().nextLong(backoffMillis / 2, backoffMillis)
        : NOT_SERVED_RETRY_MILLIS;
  }

  private void listOrWatch() {
    try {
      String from = version;
      if (from == null) {
        list(query.mapping());
      } else {
        watch(query.mapping(), from);
      }
      markCurrent();
    } catch (RuntimeException | Error e) {
      onFailure(e);
    }
    answered.countDown();
  }

  private void onFailure(Throwable error) {
    int code = error instanceof KubernetesClientException answer ? answer.getCode() : 0;
    if (code == 404) {
      // The server has no such kind.
      version = null;
      retainOnly(Set.of(), /* nowServed= */ false);
      markCurrent();
    } else if (version != null && (code == 410 || code == 504)) {
      // The server no longer has our version, or does not have it yet, so we list again.
      version = null;
    } else if (!closed) {
      fail(Text.cause(error));
    }
  }

  private <R> void watch(ResourceQuery.Mapping<R, T> mapping, String from) {
    if (failure != null) {
      // A server that was restored to before our version would take the watch, and stay silent.
      ApiStream.requireVersion(client, query.path(), from);
    }
    ApiStream.watch(
        client,
        query.path(),
        mapping.binder(),
        from,
        failure == null ? period : PERIOD_AFTER_FAILURE,
        (type, object) -> onEvent(type, object, mapping));
  }

  private <R> void list(ResourceQuery.Mapping<R, T> mapping) {
    Set<String> keys = new HashSet<>();
    version =
        ApiStream.pages(
                client,
                ApiStream.cached(query.path()),
                ApiStream.Paging.DEFAULT,
                mapping.binder(),
                object -> {
                  if (put(object.key(), mapping.apply(object))) {
                    keys.add(object.key());
                  }
                })
            .version();
    retainOnly(keys, /* nowServed= */ true);
  }

  private void retainOnly(Set<String> keys, boolean nowServed) {
    Set.copyOf(items.keySet()).stream().filter(key -> !keys.contains(key)).forEach(this::remove);
    boolean changed = !listed || served != nowServed;
    served = nowServed;
    listed = true;
    if (changed) {
      onChange.accept("");
    }
  }

  private <R> void onEvent(
      String type, StreamedObject<R> object, ResourceQuery.Mapping<R, T> mapping) {
    if (type.equals("DELETED")) {
      remove(object.key());
    } else if (!type.equals("BOOKMARK")) {
      var unused = put(object.key(), mapping.apply(object));
    }
    version = object.version();
    markCurrent();
  }

  /** Returns whether the object is kept. */
  private boolean put(String key, @Nullable T item) {
    if (item == null) {
      remove(key);
      return false;
    }
    if (items.size() >= query.maxItems() && !items.containsKey(key)) {
      listed = false;
      version = null;
      items.clear();
      throw new IllegalStateException("there are more than " + query.maxItems());
    }
    if (!item.equals(items.put(key, item)) && listed) {
      onChange.accept(key);
    }
    return true;
  }

  private void remove(String key) {
    if (items.remove(key) != null) {
      onChange.accept(key);
    }
  }

  private void markCurrent() {
    boolean recovered = failure != null || silent();
    lastHeardNanos = System.nanoTime();
    failure = null;
    if (recovered) {
      onChange.accept("");
    }
  }

  private void fail(String cause) {
    Failure last = failure;
    failure = new Failure(cause, last == null ? System.nanoTime() : last.sinceNanos());
    if (last == null || !last.cause().equals(cause)) {
      LOG.warn("cannot watch {}: {}", query.what(), cause);
      onChange.accept("");
    }
  }

  @Override
  public void close() {
    closed = true;
    thread.interrupt();
  }
}
