package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How containerd or CRI-O is set up to start pods.
 *
 * @param settings in the order in which they are read
 * @param watched the files and folders that it reads only as it starts
 */
record EngineSettings(
    List<NodeFiles.Settings> settings, List<String> watched, List<Helper> helpers) {
  /**
   * A program that has a hand in starting containers: a runtime or a hook.
   *
   * @param handler what a RuntimeClass would name; null where every pod gets it
   * @param file where it is named
   */
  record Helper(String binary, boolean hook, @Nullable String handler, String file) {}

  /** The hooks in a list of OCI's, or in one of CRI-O's files. */
  static Stream<Helper> hooks(NodeFiles.Settings source, JsonNode hooks, @Nullable String handler) {
    return hooks.findValuesAsText("path").stream()
        .map(binary -> new Helper(binary, true, handler, source.file()));
  }

  /** The last of the files that gives this a value. */
  static Optional<NodeFiles.Settings> last(
      List<NodeFiles.Settings> files, Function<JsonNode, JsonNode> field) {
    return files.stream()
        .map(each -> new NodeFiles.Settings(each.file(), field.apply(each.tree())))
        .filter(each -> !each.tree().asText().isEmpty())
        .reduce((first, second) -> second);
  }
}
