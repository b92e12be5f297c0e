package dev.gpumon.fleet;

import dev.gpumon.base.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The operator's one list of all pods. A watch of every pod would cost more memory than the whole
 * rest of the operator, so the list is streamed, and less often the larger it is. Whoever streams
 * it also feeds its follower, so that a second reader costs the API server nothing. Thread-safe.
 */
public final class PodList {
  private static final long MAX_PAUSE_SECONDS = 900;
  private static final long BYTES_PER_SECOND_OF_PAUSE = 1 << 20;

  /** Gets the pods of one list, and then exactly one of the other two calls. */
  public interface Reader extends Consumer<ListedPod> {
    void ended(Duration pause);

    void failed(String cause);
  }

  private final KubernetesClient client;
  private volatile @Nullable Supplier<Reader> follower;

  public PodList(KubernetesClient client) {
    this.client = client;
  }

  /** {@code readers} gives a new one for each list. */
  public void followWith(Supplier<Reader> readers) {
    follower = readers;
  }

  /**
   * Streams the list, and returns how long to wait before the next. That goes by the list's size
   * and not by its duration, which a stall would stretch.
   */
  public Duration forEach(Consumer<ListedPod> each) {
    Optional<Reader> reader = Optional.ofNullable(follower).map(Supplier::get);
    try {
      long bytes =
          ListedPod.in(/* namespace= */ null)
              .forEach(client, reader.map(each::andThen).orElse(each))
              .size();
      Duration pause =
          Duration.ofSeconds(Math.min(MAX_PAUSE_SECONDS, bytes / BYTES_PER_SECOND_OF_PAUSE));
      reader.ifPresent(following -> following.ended(pause));
      return pause;
    } catch (RuntimeException e) {
      reader.ifPresent(following -> following.failed(Text.cause(e)));
      throw e;
    }
  }
}
