package dev.gpumon.prevention.agent;

import dev.gpumon.node.proc.HostDaemon;
import dev.gpumon.prevention.agent.EngineSettings.Program;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Reads CRI-O's configuration and hooks for {@link ExposureReader}. */
final class CriO {
  private static final List<String> DEFAULT_HOOK_FOLDERS =
      List.of(
          "/usr/share/containers/oci/hooks.d",
          "/etc/containers/oci/hooks.d",
          "/run/containers/oci/hooks.d");

  private CriO() {}

  static EngineSettings read(HostDaemon daemon, NodeFiles nodeFiles) {
    String mainConfig = daemon.option("--config", "-config", "-c").orElse("/etc/crio/crio.conf");
    String dropInFolder = daemon.option("--config-dir", "-d").orElse("/etc/crio/crio.conf.d");
    List<String> paths = new ArrayList<>(List.of(mainConfig));
    paths.addAll(nodeFiles.matching(dropInFolder + "/*"));
    List<ConfigFile> files = paths.stream().flatMap(path -> nodeFiles.toml(path).stream()).toList();
    if (files.isEmpty()) {
      throw new NodeFiles.Unreadable(mainConfig, "is missing");
    }
    List<ConfigFile> sections = files.stream().map(file -> file.get("crio", "runtime")).toList();
    return new EngineSettings(
        files,
        Stream.concat(paths.stream(), Stream.of(dropInFolder)).toList(),
        Stream.concat(runtimes(daemon, sections), hooks(daemon, sections, nodeFiles)).toList());
  }

  private static Stream<Program> runtimes(HostDaemon daemon, List<ConfigFile> sections) {
    String defaultRuntime =
        daemon
            .option("--default-runtime")
            .or(() -> ConfigFile.lastValue(sections, "default_runtime").map(ConfigFile::text))
            .orElse("");
    return sections.stream()
        .flatMap(section -> section.get("runtimes").keys())
        .distinct()
        .flatMap(
            name ->
                ConfigFile.lastValue(sections, "runtimes", name, "runtime_path").stream()
                    .map(
                        binary ->
                            Program.runtime(binary, name.equals(defaultRuntime) ? null : name)));
  }

  /** A hook counts for every pod. It may have conditions, but a pod's author can meet them all. */
  private static Stream<Program> hooks(
      HostDaemon daemon, List<ConfigFile> sections, NodeFiles nodeFiles) {
    List<String> folders = new ArrayList<>(DEFAULT_HOOK_FOLDERS);
    folders.addAll(daemon.options("--hooks-dir"));
    sections.forEach(section -> section.get("hooks_dir").texts().forEach(folders::add));
    return folders.stream()
        .distinct()
        .flatMap(folder -> nodeFiles.matching(folder + "/*.json").stream())
        .flatMap(path -> nodeFiles.json(path).stream())
        .flatMap(file -> Program.hooks(file, null).stream());
  }
}
