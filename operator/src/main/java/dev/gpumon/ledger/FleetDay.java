package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;

/**
 * The {@link NodeDay}s of all nodes on one day. {@link DaySum} learns from it how much of the
 * fleet's capacity no account has counted. Not thread-safe.
 */
final class FleetDay {
  private static final int MAX_STORED_NODES = 15_000;

  /** By a hash of the Node's UID, which is also the key in {@link UsageDay.Presence}. */
  private final Map<String, NodeDay> nodes = new HashMap<>();

  NodeDay node(String uid) {
    return nodeByHash(Text.hash(uid));
  }

  private NodeDay nodeByHash(String hash) {
    return nodes.computeIfAbsent(hash, unused -> new NodeDay());
  }

  /**
   * Works out how long each node was there: as long as its agent has counted, as the last pass
   * stored, or as the operator has seen it, whichever is longest. Call it once, after the last
   * account.
   *
   * @param day the part of the day that the ledger covers
   */
  void notePresence(TimeSpan day, List<UsageDay.Presence> stored, Collection<GpuNode> knownNodes) {
    Map<String, String> modelsByLabel = modelsByLabel();
    nodes.values().forEach(node -> node.notePresenceFromAccounts(day));
    for (UsageDay.Presence alike : stored) {
      alike
          .seconds()
          .forEach(
              (hash, seconds) ->
                  nodeByHash(hash)
                      .notePresence(
                          alike.model(),
                          requireNonNullElse(alike.pool(), ""),
                          alike.gpus(),
                          Math.min(seconds, day.seconds())));
    }
    for (GpuNode known : knownNodes) {
      long seconds = new TimeSpan(known.created(), known.lastSeen()).overlapSeconds(day);
      if (seconds > 0) {
        NodeDay node = node(known.uid());
        String model = modelsByLabel.getOrDefault(known.model(), known.model());
        node.notePresence(model, known.pool(), known.gpus(), seconds);
        if (known.reporting()) {
          node.noteReporting(known.lastSeen(), day);
        }
      }
    }
  }

  /** The accounts' models by their spelling in a Node's label, which has hyphens for spaces. */
  private Map<String, String> modelsByLabel() {
    Map<String, String> models = new HashMap<>();
    nodes
        .values()
        .forEach(node -> models.putIfAbsent(node.model().replace(' ', '-'), node.model()));
    return models;
  }

  long countedGpuSeconds() {
    return nodes.values().stream().mapToLong(NodeDay::countedGpuSeconds).sum();
  }

  long uncountedGpuSeconds() {
    return nodes.values().stream().mapToLong(node -> Math.max(0, node.uncountedGpuSeconds())).sum();
  }

  /** In GPU seconds, by the key of the row that will have them. The caller may change the map. */
  SortedMap<UsageRow.Key, Long> unseen(boolean closing) {
    SortedMap<UsageRow.Key, Long> unseen = new TreeMap<>();
    for (NodeDay node : nodes.values()) {
      var key = new UsageRow.Key(UsageRow.UNSEEN, "", "", node.model()).withPool(node.pool());
      unseen.merge(key, node.unseenGpuSeconds(closing), Long::sum);
    }
    return unseen;
  }

  /**
   * What an open day stores about its nodes, because a Node may be deleted before the day closes.
   * If there are too many, those with the least unseen time are left out.
   */
  List<UsageDay.Presence> toStore() {
    List<Map.Entry<String, NodeDay>> kept =
        nodes.entrySet().stream()
            .filter(entry -> entry.getValue().seen())
            .sorted(Comparator.comparingLong(entry -> -entry.getValue().uncountedGpuSeconds()))
            .limit(MAX_STORED_NODES)
            .toList();
    Map<String, UsageDay.Presence> byHardware = new TreeMap<>();
    for (Map.Entry<String, NodeDay> entry : kept) {
      NodeDay node = entry.getValue();
      UsageDay.Presence alike =
          byHardware.computeIfAbsent(
              node.gpus() + " " + node.model() + "/" + node.pool(),
              unused ->
                  new UsageDay.Presence(
                      node.model(),
                      StringUtils.defaultIfEmpty(node.pool(), null),
                      node.gpus(),
                      new TreeMap<>()));
      alike.seconds().put(entry.getKey(), node.presentSeconds());
    }
    return List.copyOf(byHardware.values());
  }
}
