package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A TOML or JSON file of the node, or one part of it. It stays a tree, because containerd's format
 * differs between its versions, and one odd setting must not hide the others.
 *
 * @param path the file's path on the node, for messages
 */
record ConfigFile(String path, JsonNode tree) {
  /** Returns the part of the file below these keys. Its tree is missing if there is none. */
  ConfigFile get(String... keys) {
    JsonNode part = tree;
    for (String key : keys) {
      part = part.path(key);
    }
    return new ConfigFile(path, part);
  }

  /** Returns the value as text, which is empty if there is no value. */
  String text() {
    return tree.asText();
  }

  Stream<String> texts() {
    return tree.valueStream().map(JsonNode::asText);
  }

  Stream<String> keys() {
    return tree.propertyStream().map(Map.Entry::getKey);
  }

  /**
   * Returns a setting from the last file that has it, because a later file overrides the others.
   */
  static Optional<ConfigFile> lastValue(List<ConfigFile> files, String... keys) {
    return files.stream()
        .map(file -> file.get(keys))
        .filter(value -> !value.text().isEmpty())
        .reduce((earlier, later) -> later);
  }
}
