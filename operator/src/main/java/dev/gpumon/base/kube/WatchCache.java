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
 * A copy of a {@link ResourceQuery}, kept current by a watch. Unlike the client's informers, it
 * holds nothing but what the source keeps, and it knows when it is out of date: the server must end
 * each watch on time.
 */
public final class WatchCache<T> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WatchCache.class);

  /** A fault that passes within this time is not worth a word. */
  private static final Duration GRACE = Duration.ofSeconds(10);

  /** A watch after a fault is short, so that its end soon shows that all is well again. */
  private static final Duration FIRST_PERIOD = Duration.ofSeconds(3);

  private static final long ABSENT_MILLIS = 5000;
  private static final long LONGEST_PAUSE_MILLIS = 8000;

  private record Failure(String cause, long since) {}

  private final KubernetesClient client;
  private final ResourceQuery<T> source;
  private final Duration period;
  private final Consumer<String> onChange;
  private final Map<String, T> items = new ConcurrentHashMap<>();
  private final CountDownLatch answered = new CountDownLatch(1);
  private final Thread thread;
  private @Nullable String version;
  private volatile long heard = System.nanoTime();
  private volatile @Nullable Failure failure;
  private volatile boolean listed;
  private volatile boolean served = true;
  private volatile boolean closed;

  /**
   * Starts at once.
   *
   * @param period how long a watch lasts, and so how soon a silent one is noticed
   * @param onChange is told the key of an item that changed, or an empty one if the whole has
   */
  public WatchCache(
      KubernetesClient client,
      ResourceQuery<T> source,
      Duration period,
      Consumer<String> onChange) {
    this.client = client;
    this.source = source;
    this.period = period;
    this.onChange = onChange;
    thread = Threads.named("watch").newThread(this::run);
    thread.start();
  }

  /** In no order. Believe it only while {@link #problem} is null. */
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

  /** Whether the first list is under way, with no sign of trouble. */
  public boolean loading() {
    return !listed && failure == null && !silent();
  }

  /** Waits for the first list to end, well or badly. */
  public void awaitAnswer(Duration patience) {
    try {
      var unused = answered.await(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Why the items may not be the truth. */
  public @Nullable String problem() {
    Failure last = failure;
    if (last != null
        && (!listed || silent() || System.nanoTime() - last.since() > GRACE.toNanos())) {
      return "cannot watch " + source.what() + ": " + last.cause();
    }
    if (!listed) {
      return "the first list of " + source.what() + " has not ended";
    }
    return silent() ? "the watch of " + source.what() + " has gone silent" : null;
  }

  private boolean silent() {
    return System.nanoTime() - heard > period.plus(GRACE).toNanos();
  }

  private void run() {
    try {
      for (long pause = 500; !closed; ) {
        long start = System.nanoTime();
        boolean listing = version == null;
        follow();
        if (listing && version != null) {
          continue;
        }
        pause = failure == null ? 500 : Math.min(LONGEST_PAUSE_MILLIS, pause * 2);
        // Agents that lose the server together must not all come back together.
        long wait = served ? ThreadLocalRandom.current().nextLong(pause / 2, pause) : ABSENT_MILLIS;
        Thread.sleep(Math.max(0, wait - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start)));
      }
    } catch (InterruptedException e) {
      // It was closed.
    }
  }

  private void follow() {
    try {
      String from = version;
      if (from == null) {
        list(source.mapping());
      } else {
        if (failure != null) {
          // A server that was restored to before our version would take the watch, and stay silent.
          ApiStream.requireVersion(client, source.path(), from);
        }
        watch(source.mapping(), from);
        confirm();
      }
    } catch (RuntimeException | Error e) {
      int code = e instanceof KubernetesClientException refusal ? refusal.getCode() : 0;
      if (code == 404) {
        version = null;
        replace(Set.of(), false);
        confirm();
      } else if (version != null && (code == 410 || code == 504)) {
        // The server no longer has our version, or does not have it yet.
        version = null;
      } else if (!closed) {
        fail(Text.cause(e));
      }
    }
    answered.countDown();
  }

  private <R> void watch(ResourceQuery.Mapping<R, T> mapping, String from) {
    ApiStream.watch(
        client,
        source.path(),
        mapping.binder(),
        from,
        failure == null ? period : FIRST_PERIOD,
        (type, object) -> event(type, object, mapping));
  }

  private <R> void list(ResourceQuery.Mapping<R, T> mapping) {
    Set<String> keys = new HashSet<>();
    version =
        ApiStream.pages(
                client,
                ApiStream.cached(source.path()),
                ApiStream.Paging.DEFAULT,
                mapping.binder(),
                object -> {
                  if (put(object.key(), mapping.apply(object))) {
                    keys.add(object.key());
                  }
                })
            .version();
    replace(keys, true);
    confirm();
  }

  private void replace(Set<String> keys, boolean nowServed) {
    Set.copyOf(items.keySet()).stream().filter(key -> !keys.contains(key)).forEach(this::remove);
    boolean changed = !listed || served != nowServed;
    served = nowServed;
    listed = true;
    if (changed) {
      onChange.accept("");
    }
  }

  private <R> void event(
      String type, StreamedObject<R> object, ResourceQuery.Mapping<R, T> mapping) {
    if (type.equals("DELETED")) {
      remove(object.key());
    } else if (!type.equals("BOOKMARK")) {
      var unused = put(object.key(), mapping.apply(object));
    }
    version = object.version();
    confirm();
  }

  /** Returns whether the object is kept. */
  private boolean put(String key, @Nullable T item) {
    if (item == null) {
      remove(key);
      return false;
    }
    if (items.size() >= source.maxItems() && !items.containsKey(key)) {
      listed = false;
      version = null;
      items.clear();
      throw new IllegalStateException("there are more than " + source.maxItems());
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

  private void confirm() {
    boolean recovered = failure != null || silent();
    heard = System.nanoTime();
    failure = null;
    if (recovered) {
      onChange.accept("");
    }
  }

  private void fail(String cause) {
    Failure last = failure;
    failure = new Failure(cause, last == null ? System.nanoTime() : last.since());
    if (last == null || !last.cause().equals(cause)) {
      LOG.warn("cannot watch {}: {}", source.what(), cause);
      onChange.accept("");
    }
  }

  @Override
  public void close() {
    closed = true;
    thread.interrupt();
  }
}
