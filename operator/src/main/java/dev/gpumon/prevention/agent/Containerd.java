package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.node.proc.HostDaemon;
import dev.gpumon.prevention.agent.EngineSettings.Program;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads containerd's configuration for {@link ExposureReader}, in any of its three versions. */
final class Containerd {
  private static final String DEFAULT_CONFIG = "/etc/containerd/config.toml";

  /** The name of the plugin that serves the kubelet, in each version. */
  private static final Pattern CRI_PLUGIN =
      Pattern.compile("cri|io[.]containerd[.](grpc[.]v1[.]cri|cri[.]v1[.]runtime)");

  /**
   * k3s and RKE2 unpack containerd below their data folder, and their containerd hides its command
   * line. So the path of its executable shows where the configuration is.
   */
  private static final Pattern RANCHER_EXECUTABLE = Pattern.compile("(.+)/data/[^/]+/bin/[^/]+");

  private static final int MAX_FILES = 64;

  private final NodeFiles nodeFiles;
  private final List<String> readAtStart = new ArrayList<>();

  private Containerd(NodeFiles nodeFiles) {
    this.nodeFiles = nodeFiles;
  }

  /** Returns empty for a containerd that serves no kubelet, such as Docker's. */
  static Optional<EngineSettings> read(HostDaemon daemon, NodeFiles nodeFiles) {
    String mainConfig = mainConfig(daemon);
    // With no file in the default place, containerd runs on its defaults, which have only runc.
    if (configOption(daemon).isEmpty()
        && mainConfig.equals(DEFAULT_CONFIG)
        && nodeFiles.toml(mainConfig).isEmpty()) {
      var none = new ConfigFile(mainConfig, MissingNode.getInstance());
      return Optional.of(
          new EngineSettings(List.of(none), List.of(NodeFiles.folderOf(mainConfig)), List.of()));
    }
    return new Containerd(nodeFiles).read(mainConfig);
  }

  private Optional<EngineSettings> read(String mainConfig) {
    List<ConfigFile> files = readWithImports(mainConfig);
    boolean criDisabled =
        files.stream()
            .flatMap(file -> file.get("disabled_plugins").texts())
            .anyMatch(CRI_PLUGIN.asMatchPredicate());
    if (criDisabled) {
      return Optional.empty();
    }
    List<Program> programs = programs(files.stream().flatMap(Containerd::criSections).toList());
    return Optional.of(new EngineSettings(files, readAtStart, programs));
  }

  private static String mainConfig(HostDaemon daemon) {
    Matcher rancher = RANCHER_EXECUTABLE.matcher(daemon.executable());
    String byDefault =
        rancher.matches() ? rancher.group(1) + "/agent" + DEFAULT_CONFIG : DEFAULT_CONFIG;
    return configOption(daemon).orElse(byDefault);
  }

  private static Optional<String> configOption(HostDaemon daemon) {
    return daemon.option("--config", "-config", "-c");
  }

  private static Stream<ConfigFile> criSections(ConfigFile file) {
    return file.get("plugins")
        .keys()
        .filter(CRI_PLUGIN.asMatchPredicate())
        .map(plugin -> file.get("plugins", plugin, "containerd"));
  }

  private List<Program> programs(List<ConfigFile> sections) {
    String defaultRuntime =
        ConfigFile.lastValue(sections, "default_runtime_name").map(ConfigFile::text).orElse("runc");
    List<String> runtimes =
        sections.stream().flatMap(section -> section.get("runtimes").keys()).distinct().toList();
    List<Program> programs = new ArrayList<>();
    for (String runtime : runtimes) {
      String handler = runtime.equals(defaultRuntime) ? null : runtime;
      ConfigFile.lastValue(sections, "runtimes", runtime, "options", "BinaryName")
          .ifPresent(binary -> programs.add(Program.runtime(binary, handler)));
      // A runtime can have an OCI spec that all its containers start from, with hooks in it.
      Optional<ConfigFile> baseSpec =
          ConfigFile.lastValue(sections, "runtimes", runtime, "base_runtime_spec")
              .flatMap(path -> nodeFiles.json(path.text()));
      if (baseSpec.isPresent()) {
        readAtStart.add(baseSpec.get().path());
        programs.addAll(Program.hooks(baseSpec.get().get("hooks"), handler));
      }
    }
    return programs;
  }

  private List<ConfigFile> readWithImports(String mainConfig) {
    // The list of paths grows while the loop runs, by the imports of each file.
    List<String> paths = new ArrayList<>(List.of(mainConfig));
    List<ConfigFile> files = new ArrayList<>();
    for (int i = 0; i < paths.size(); i++) {
      if (i == MAX_FILES) {
        throw new NodeFiles.Unreadable(mainConfig, "imports more than " + MAX_FILES + " files");
      }
      String path = paths.get(i);
      ConfigFile file =
          nodeFiles.toml(path).orElseThrow(() -> new NodeFiles.Unreadable(path, "is missing"));
      files.add(file);
      readAtStart.add(path);
      for (String pattern : importPatterns(file)) {
        if (pattern.contains("*")) {
          readAtStart.add(NodeFiles.folderOf(pattern));
        }
        paths.addAll(
            nodeFiles.matching(pattern).stream().filter(each -> !paths.contains(each)).toList());
      }
    }
    return files;
  }

  private static List<String> importPatterns(ConfigFile file) {
    return file.get("imports")
        .texts()
        .map(pattern -> Path.of(file.path()).resolveSibling(pattern).normalize().toString())
        .toList();
  }
}
