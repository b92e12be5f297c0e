package dev.gpumon.holders.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.fleet.Fleet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Remembers which nodes' reports name each namespace, so that a change on one node costs only the
 * work for that node's namespaces. Not thread-safe.
 */
final class NamespaceIndex {
  /** {@code current} says whether the agent that wrote the report is Ready. */
  private record NodeEntry(NodeStatus report, boolean current, Set<String> namespaces) {}

  private final Map<String, NodeEntry> nodes = new HashMap<>();
  private final Map<String, Set<String>> nodesByNamespace = new HashMap<>();

  /** Takes in the latest reports, and returns the namespaces that a change may concern. */
  Set<String> update(Fleet fleet, Map<String, NodeStatus> reports) {
    Set<String> affected = new HashSet<>();
    Set<String> gone = new HashSet<>(nodes.keySet());
    for (Fleet.Member member : fleet.nodes()) {
      NodeStatus report = reports.get(member.name());
      if (report == null) {
        continue;
      }
      gone.remove(member.name());
      boolean current = member.report() != null;
      NodeEntry before = nodes.get(member.name());
      if (before == null || before.current() != current || !before.report().equals(report)) {
        affected.addAll(remove(member.name()));
        affected.addAll(add(member.name(), report, current));
      }
    }
    gone.forEach(node -> affected.addAll(remove(node)));
    return affected;
  }

  Set<String> namespaces() {
    return nodesByNamespace.keySet();
  }

  /** Returns what the namespace may know of each node whose report names it. */
  List<NamespaceStatus.OnNode> nodesOf(String namespace) {
    List<NamespaceStatus.OnNode> views = new ArrayList<>();
    for (String node : nodesByNamespace.getOrDefault(namespace, Set.of())) {
      NodeEntry entry = requireNonNull(nodes.get(node));
      views.add(NamespaceReports.onNode(namespace, node, entry.report(), entry.current()));
    }
    return views;
  }

  private Set<String> add(String node, NodeStatus report, boolean current) {
    Set<String> namespaces = Set.copyOf(NamespaceReports.namespaces(report));
    nodes.put(node, new NodeEntry(report, current, namespaces));
    namespaces.forEach(
        namespace ->
            nodesByNamespace.computeIfAbsent(namespace, unused -> new HashSet<>()).add(node));
    return namespaces;
  }

  private Set<String> remove(String node) {
    NodeEntry entry = nodes.remove(node);
    if (entry == null) {
      return Set.of();
    }
    for (String namespace : entry.namespaces()) {
      Set<String> itsNodes = requireNonNull(nodesByNamespace.get(namespace));
      itsNodes.remove(node);
      if (itsNodes.isEmpty()) {
        nodesByNamespace.remove(namespace);
      }
    }
    return entry.namespaces();
  }
}
