package dev.gpumon.api.settings;

import dev.gpumon.api.Names;
import java.util.Map;
import java.util.stream.Stream;

/** What the operator may do to a Node, from the least to the most. Spelt as in the chart. */
public enum NodeActions {
  Disabled,
  Condition,
  Cordon;

  /** A Node's label that allows less than the chart does. */
  public static final String LABEL = Names.GROUP + "/node-actions";

  /**
   * Returns what is allowed on a node with these labels. A label with an unknown value allows
   * nothing, since whoever set it wanted to restrict us.
   */
  public NodeActions on(Map<String, String> nodeLabels) {
    String value = nodeLabels.getOrDefault(LABEL, name());
    NodeActions requested =
        Stream.of(values()).filter(each -> each.name().equals(value)).findFirst().orElse(Disabled);
    return includes(requested) ? requested : this;
  }

  public boolean includes(NodeActions other) {
    return compareTo(other) >= 0;
  }
}
