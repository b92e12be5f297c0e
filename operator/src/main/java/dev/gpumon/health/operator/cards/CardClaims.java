package dev.gpumon.health.operator.cards;

import dev.gpumon.api.nodereport.NodeStatus;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Which node has each card. A node's word about a card counts only if no other node has that card,
 * so that one agent cannot write the history of another's.
 */
final class CardClaims {

  private static final String SEVERAL = "";

  /** By the card's UUID in small letters, as its record is named. */
  private final Map<String, String> owners;

  /**
   * A card that answers in a node has moved there, whatever a silent node or a fault still says.
   */
  CardClaims(Map<String, NodeStatus> reports, Map<String, NodeStatus> current) {
    owners = ownersBy(reports, NodeStatus::cardUuids);
    owners.putAll(
        ownersBy(current, report -> report.gpus().stream().map(NodeStatus.GpuSummary::uuid)));
  }

  private static Map<String, String> ownersBy(
      Map<String, NodeStatus> reports, Function<NodeStatus, Stream<String>> cards) {
    Map<String, String> found = new HashMap<>();
    reports.forEach(
        (node, report) ->
            cards
                .apply(report)
                .forEach(
                    uuid ->
                        found.merge(
                            uuid.toLowerCase(Locale.ROOT),
                            node,
                            (one, other) -> one.equals(other) ? one : SEVERAL)));
    return found;
  }

  /** The node that has this card; an empty name if several say so, and none if it was taken out. */
  Optional<String> ownerOf(String uuid) {
    return Optional.ofNullable(owners.get(uuid.toLowerCase(Locale.ROOT)));
  }

  boolean mayHave(String node, String uuid) {
    return ownerOf(uuid).filter(owner -> owner.equals(node) || owner.equals(SEVERAL)).isPresent();
  }
}
