package dev.gpumon.health.operator.cards;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Watches;
import dev.gpumon.fleet.StoredCard;
import dev.gpumon.health.cards.CardDigest;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The stored GpuCards, as {@link CardsPart} needs them. */
interface CardStore {

  /** They may be a moment behind. Empty if the cluster lacks the CRD. */
  Optional<List<CardDigest>> digests();

  /** Does what {@link StoredCard#update} does. */
  void update(String name, @Nullable String uuid, UnaryOperator<CardRecord> change);

  static CardStore on(KubernetesClient client, Timings timings, Runnable onWrite) {
    var watches = new Watches(client, timings.watchPeriod(), () -> {});
    ResourceQuery<CardDigest> query =
        StoredCard.query(card -> CardDigest.of(card.name(), card.spec()));
    return new CardStore() {
      @Override
      public Optional<List<CardDigest>> digests() {
        return watches.readIfServed(query);
      }

      @Override
      public void update(String name, @Nullable String uuid, UnaryOperator<CardRecord> change) {
        if (StoredCard.update(client, name, uuid, change)) {
          onWrite.run();
        }
      }
    };
  }
}
