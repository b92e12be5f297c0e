package dev.gpumon.fleet;

import static java.util.stream.Collectors.joining;

import dev.gpumon.api.Names;
import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.GpuCard;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Collection;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A GpuCard as it was read from the API server or a backup, and the one way to change it. */
public record StoredCard(Metadata metadata, CardRecord spec) {

  /** A label with a hash of the name, by which an agent watches only its own cards. */
  private static final String LABEL = Names.GROUP + "/card";

  public static final ResourceQuery<StoredCard> ALL = query(card -> card);

  /** It leaves out a record that this release cannot use. */
  public static <T> ResourceQuery<T> query(Function<StoredCard, T> keep) {
    return ResourceQuery.of(
        "the GpuCards",
        ApiPaths.of(GpuCard.class, /* namespace= */ null),
        StoredCard.class,
        card -> keep.apply(card.checked()));
  }

  public static ResourceQuery<StoredCard> named(Collection<String> names) {
    return ALL.labelled(
        names.stream().map(Text::hash).sorted().collect(joining(",", LABEL + " in (", ")")));
  }

  public String name() {
    return metadata.name();
  }

  /** Throws {@link IllegalArgumentException} with the reason if this release cannot use it. */
  public StoredCard checked() {
    if (spec.version() > CardRecord.FORMAT) {
      throw new IllegalArgumentException(
          "a newer gpumon wrote GpuCard " + name() + ". Use that release");
    }
    if (!spec.wellFormed()) {
      throw new IllegalArgumentException(
          "GpuCard " + name() + " has no incident, or one that is not valid");
    }
    return this;
  }

  /**
   * Reads a record, and writes what {@code change} makes of it, unless that is the same. A record
   * with no incident left is deleted. It throws if another writer came between.
   *
   * @param uuid for a record that does not exist yet
   * @return whether it wrote
   */
  public static boolean update(
      KubernetesClient client,
      String name,
      @Nullable String uuid,
      UnaryOperator<CardRecord> change) {
    Optional<StoredCard> stored =
        ApiStream.get(client, ALL.path() + "/" + name, StoredCard.class).map(StoredCard::checked);
    CardRecord before = stored.map(StoredCard::spec).orElseGet(() -> CardRecord.empty(uuid));
    CardRecord after = change.apply(before);
    if (after.equals(before) || (stored.isEmpty() && after.incidents().isEmpty())) {
      return false;
    }
    var metadata = new ObjectMetaBuilder().withName(name);
    stored
        .map(StoredCard::metadata)
        .ifPresent(
            old ->
                metadata
                    .withResourceVersion(old.resourceVersion())
                    .withLabels(old.labels())
                    .withAnnotations(old.annotations()));
    var card = new GpuCard();
    card.setMetadata(metadata.addToLabels(LABEL, Text.hash(name)).build());
    card.setSpec(after);
    if (stored.isEmpty()) {
      client.resource(card).create();
    } else if (after.incidents().isEmpty()) {
      client.resource(card).delete();
    } else {
      client.resource(card).update();
    }
    return true;
  }
}
