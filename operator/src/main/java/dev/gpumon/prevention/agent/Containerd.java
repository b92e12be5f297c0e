package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.node.proc.HostDaemon;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads containerd's settings, in any of their three versions. */
final class Containerd {
  private static final Pattern CRI =
      Pattern.compile("cri|io[.]containerd[.](grpc[.]v1[.]cri|cri[.]v1[.]runtime)");

  /**
   * k3s and RKE2 unpack their containerd below their data folder, and it hides its command line.
   */
  private static final Pattern RANCHERS = Pattern.compile("(.+)/data/[^/]+/bin/[^/]+");

  private static final int MAX_FILES = 64;

  private Containerd() {}

  /** Empty for one that serves no kubelet, such as Docker's. */
  static Optional<EngineSettings> read(HostDaemon daemon, NodeFiles files) {
    Matcher ranchers = RANCHERS.matcher(daemon.executable());
    String main =
        daemon
            .option("--config", "-config", "-c")
            .orElse(
                ranchers.matches()
                    ? ranchers.group(1) + "/agent/etc/containerd/config.toml"
                    : "/etc/containerd/config.toml");
    List<String> watched = new ArrayList<>();
    List<NodeFiles.Settings> all = withImports(main, files, watched);
    if (all.stream()
        .flatMap(each -> each.tree().path("disabled_plugins").valueStream())
        .anyMatch(plugin -> CRI.matcher(plugin.asText()).matches())) {
      return Optional.empty();
    }
    List<NodeFiles.Settings> sections =
        all.stream()
            .flatMap(
                each ->
                    each.tree()
                        .path("plugins")
                        .propertyStream()
                        .filter(plugin -> CRI.matcher(plugin.getKey()).matches())
                        .map(
                            plugin ->
                                new NodeFiles.Settings(
                                    each.file(), plugin.getValue().path("containerd"))))
            .toList();
    String usual =
        EngineSettings.last(sections, tree -> tree.path("default_runtime_name"))
            .map(each -> each.tree().asText())
            .orElse("runc");
    List<EngineSettings.Helper> helpers = new ArrayList<>();
    for (String name :
        sections.stream()
            .flatMap(each -> each.tree().path("runtimes").propertyStream())
            .map(Map.Entry::getKey)
            .distinct()
            .toList()) {
      String handler = name.equals(usual) ? null : name;
      EngineSettings.last(
              sections, tree -> tree.path("runtimes").path(name).path("options").path("BinaryName"))
          .ifPresent(
              binary ->
                  helpers.add(
                      new EngineSettings.Helper(
                          binary.tree().asText(), false, handler, binary.file())));
      EngineSettings.last(
              sections, tree -> tree.path("runtimes").path(name).path("base_runtime_spec"))
          .flatMap(spec -> files.json(spec.tree().asText()))
          .ifPresent(
              spec -> {
                watched.add(spec.file());
                EngineSettings.hooks(spec, spec.tree().path("hooks"), handler)
                    .forEach(helpers::add);
              });
    }
    return Optional.of(new EngineSettings(all, watched, helpers));
  }

  private static List<NodeFiles.Settings> withImports(
      String main, NodeFiles files, List<String> watched) {
    List<String> names = new ArrayList<>(List.of(main));
    List<NodeFiles.Settings> all = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      if (i == MAX_FILES) {
        throw new NodeFiles.Unreadable(main, "imports more than " + MAX_FILES + " files");
      }
      NodeFiles.Settings settings =
          files.toml(name).orElseThrow(() -> new NodeFiles.Unreadable(name, "is missing"));
      all.add(settings);
      watched.add(name);
      // From 2.2, containerd reads conf.d unless it is told what to import.
      List<String> patterns =
          i == 0 && !settings.tree().has("imports") && name.equals("/etc/containerd/config.toml")
              ? List.of("conf.d/*.toml")
              : settings.tree().path("imports").valueStream().map(JsonNode::asText).toList();
      for (String written : patterns) {
        String pattern = Path.of(name).resolveSibling(written).normalize().toString();
        if (pattern.contains("*")) {
          watched.add(NodeFiles.folderOf(pattern));
        }
        files.matching(pattern).stream()
            .filter(each -> !names.contains(each))
            .toList()
            .forEach(names::add);
      }
    }
    return all;
  }
}
