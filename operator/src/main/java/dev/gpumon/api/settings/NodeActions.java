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

  /** A value that we do not know is someone's wish to be left alone. */
  public NodeActions on(Map<String, String> nodeLabels) {
    String value = nodeLabels.getOrDefault(LABEL, name());
    NodeActions wished =
        Stream.of(values()).filter(each -> each.name().equals(value)).findFirst().orElse(Disabled);
    return includes(wished) ? wished : this;
  }

  public boolean includes(NodeActions other) {
    return compareTo(other) >= 0;
  }
}
