package dev.gpumon.prevention.agent;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a container engine is set up to start pods. {@link Containerd} and {@link CriO} read it, and
 * {@link ExposureReader} looks in it for NVIDIA's toolkit.
 *
 * @param files its configuration, in the order in which the engine reads it
 * @param readAtStart the files and folders that the engine reads only when it starts
 */
record EngineSettings(List<ConfigFile> files, List<String> readAtStart, List<Program> programs) {
  /**
   * A program that takes part in starting containers: a runtime or a hook.
   *
   * @param handler the name by which a RuntimeClass selects it; null if every pod gets it
   * @param file the file that names the program
   */
  record Program(String binary, boolean hook, @Nullable String handler, String file) {
    static Program runtime(ConfigFile binary, @Nullable String handler) {
      return new Program(binary.text(), /* hook= */ false, handler, binary.path());
    }

    /** Finds the hooks in the hooks section of an OCI spec, or in one of CRI-O's hook files. */
    static List<Program> hooks(ConfigFile hooks, @Nullable String handler) {
      return hooks.tree().findValuesAsText("path").stream()
          .map(binary -> new Program(binary, /* hook= */ true, handler, hooks.path()))
          .toList();
    }
  }
}
