package dev.gpumon.health.operator.cards;

import dev.gpumon.api.nodereport.NodeStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Which nodes say that they have each card. A node's word about a card counts only if no other node
 * has that card, so that one agent cannot write the history of another's.
 */
final class CardClaims {

  private static final String SEVERAL = "";

  /** By the card's UUID in small letters, as its record is named. */
  private final Map<String, String> owners = new HashMap<>();

  CardClaims(Map<String, NodeStatus> reports) {
    reports.forEach(
        (node, report) ->
            Stream.concat(
                    report.gpus().stream().map(NodeStatus.GpuSummary::uuid),
                    Stream.ofNullable(report.faults())
                        .flatMap(List::stream)
                        .flatMap(fault -> Stream.ofNullable(fault.gpuUuid())))
                .forEach(
                    uuid ->
                        owners.merge(
                            uuid.toLowerCase(Locale.ROOT),
                            node,
                            (one, other) -> one.equals(other) ? one : SEVERAL)));
  }

  /** Whether no other node has this card. Nobody has one that was taken out. */
  boolean maySpeakFor(String node, String uuid) {
    return owners.getOrDefault(uuid.toLowerCase(Locale.ROOT), node).equals(node);
  }

  boolean has(String node, String uuid) {
    String owner = owners.get(uuid.toLowerCase(Locale.ROOT));
    return node.equals(owner) || SEVERAL.equals(owner);
  }
}
