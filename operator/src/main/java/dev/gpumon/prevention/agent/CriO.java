package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.node.proc.HostDaemon;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads CRI-O's settings and hooks. */
final class CriO {
  private static final List<String> HOOK_FOLDERS =
      List.of(
          "/usr/share/containers/oci/hooks.d",
          "/etc/containers/oci/hooks.d",
          "/run/containers/oci/hooks.d");

  private CriO() {}

  static EngineSettings read(HostDaemon daemon, NodeFiles files) {
    String main = daemon.option("--config", "-config", "-c").orElse("/etc/crio/crio.conf");
    String folder = daemon.option("--config-dir", "-d").orElse("/etc/crio/crio.conf.d");
    List<String> names =
        Stream.concat(Stream.of(main), files.matching(folder + "/*").stream()).toList();
    List<NodeFiles.Settings> all =
        names.stream().flatMap(name -> files.toml(name).stream()).toList();
    if (all.isEmpty()) {
      throw new NodeFiles.Unreadable(main, "is missing");
    }
    String usual =
        daemon
            .option("--default-runtime")
            .or(
                () ->
                    EngineSettings.last(all, tree -> tree.at("/crio/runtime/default_runtime"))
                        .map(each -> each.tree().asText()))
            .orElse("");
    List<EngineSettings.Helper> helpers = new ArrayList<>();
    all.stream()
        .flatMap(each -> each.tree().at("/crio/runtime/runtimes").propertyStream())
        .map(Map.Entry::getKey)
        .distinct()
        .forEach(
            name ->
                EngineSettings.last(
                        all,
                        tree -> tree.at("/crio/runtime/runtimes").path(name).path("runtime_path"))
                    .ifPresent(
                        binary ->
                            helpers.add(
                                new EngineSettings.Helper(
                                    binary.tree().asText(),
                                    false,
                                    name.equals(usual) ? null : name,
                                    binary.file()))));
    // A hook may have conditions, but none that a pod's author could not meet.
    Stream.concat(
            Stream.concat(HOOK_FOLDERS.stream(), daemon.options("--hooks-dir").stream()),
            all.stream()
                .flatMap(each -> each.tree().at("/crio/runtime/hooks_dir").valueStream())
                .map(JsonNode::asText))
        .distinct()
        .flatMap(hooks -> files.matching(hooks + "/*.json").stream())
        .flatMap(name -> files.json(name).stream())
        .flatMap(hook -> EngineSettings.hooks(hook, hook.tree(), null))
        .forEach(helpers::add);
    return new EngineSettings(
        all, Stream.concat(names.stream(), Stream.of(folder)).toList(), helpers);
  }
}
