package dev.gpumon.health.agent.incidents;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.StoredCard;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Watches the GpuCards of this node's cards. An agent never writes one. Not thread-safe. */
public final class CardWatch implements OwnCards, AutoCloseable {

  /** A poll waits this long for a new watch, so that a repaired fault is never reported first. */
  private static final Duration FIRST_ANSWER = Duration.ofSeconds(5);

  private final KubernetesClient client;
  private final String node;
  private final BooleanSupplier cordoned;
  private Set<String> watched = Set.of();
  private @Nullable WatchCache<StoredCard> cache;

  public CardWatch(KubernetesClient client, String node, BooleanSupplier cordoned) {
    this.client = client;
    this.node = node;
    this.cordoned = cordoned;
  }

  @Override
  public String node() {
    return node;
  }

  @Override
  public boolean cordoned() {
    return cordoned.getAsBoolean();
  }

  @Override
  public Optional<List<CardRecord>> read(Set<String> uuids) {
    if (cache == null || !uuids.equals(watched)) {
      close();
      watched = uuids;
      List<String> names =
          Stream.concat(
                  Stream.of(CardRecord.nameOfNode(node)),
                  uuids.stream().map(CardRecord::nameOfCard))
              .toList();
      cache = new WatchCache<>(client, StoredCard.named(names), Duration.ofMinutes(5), key -> {});
      cache.awaitAnswer(FIRST_ANSWER);
    }
    return cache.problem() == null
        ? Optional.of(cache.items().stream().map(StoredCard::spec).toList())
        : Optional.empty();
  }

  @Override
  public void close() {
    if (cache != null) {
      cache.close();
    }
  }
}
