package dev.gpumon.health.operator.cards;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.health.agent.incidents.OwnCards;
import dev.gpumon.health.cards.CardDigest;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** GpuCards in memory, which pass through JSON as they would through the API server. */
final class MemoryCardStore implements CardStore, OwnCards {

  final Map<String, CardRecord> records = new TreeMap<>();
  int writes;
  boolean reachable = true;
  boolean cordoned;
  String node = "gpu-1";

  @Override
  public Optional<List<CardDigest>> digests() {
    return Optional.of(
        records.entrySet().stream()
            .map(each -> CardDigest.of(each.getKey(), each.getValue()))
            .toList());
  }

  @Override
  public void update(String name, String uuid, UnaryOperator<CardRecord> change) {
    CardRecord before = records.getOrDefault(name, CardRecord.empty(uuid));
    CardRecord after = change.apply(before);
    if (!after.equals(before)) {
      writes++;
      records.compute(
          name,
          (key, old) ->
              after.incidents().isEmpty() ? null : ApiJson.convert(after, CardRecord.class));
    }
  }

  @Override
  public String node() {
    return node;
  }

  @Override
  public boolean cordoned() {
    return cordoned;
  }

  @Override
  public Optional<List<CardRecord>> read(Set<String> uuids) {
    List<String> names =
        Stream.concat(
                Stream.of(CardRecord.nameOfNode(node)), uuids.stream().map(CardRecord::nameOfCard))
            .toList();
    return reachable
        ? Optional.of(names.stream().map(records::get).filter(Objects::nonNull).toList())
        : Optional.empty();
  }
}
