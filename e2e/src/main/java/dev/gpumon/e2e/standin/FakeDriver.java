package dev.gpumon.e2e.standin;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the fake libnvidia-ml and tells it what to play. */
public final class FakeDriver {
  /** Where the GPU Operator's driver container puts it, below the node's root. */
  public static final String FOLDER = "run/nvidia/driver/usr/lib64";

  public final Path library;

  private final List<String> lines = new ArrayList<>(List.of("driver 580.65.06"));

  /** {@code defines} pick an older driver, as fake_nvml.c says. */
  public FakeDriver(Programs programs, Path root, int gpus, String... defines) {
    Path folder = root.resolve(FOLDER);
    library = folder.resolve("libnvidia-ml.so.1");
    for (int gpu = 0; gpu < gpus; gpu++) {
      lines.add(
          "gpu %s %d %d %d %d %d %d %d NVIDIA A100-SXM4-80GB"
              .formatted(
                  Hardware.uuid(gpu),
                  gpu,
                  Hardware.MEMORY_MIB,
                  8192 * (gpu + 1),
                  60 - 5 * gpu,
                  30,
                  50 + gpu,
                  200 + gpu));
    }
    save();
    compile(
        programs,
        "fake_nvml.c",
        library,
        Programs.concat(
            List.of("-shared", "-fPIC", "-ldl"),
            Stream.of(defines).map(define -> "-D" + define).toList()));
  }

  /** Compiles a file of e2e/src/main/c against NVIDIA's header. */
  public static void compile(Programs programs, String source, Path output, List<String> flags) {
    programs.run(
        Programs.concat(
            List.of(
                "cc",
                "-O2",
                "-Wall",
                "-Wno-deprecated-declarations",
                "-I" + Path.of(Programs.tool("nvml.h")).getParent(),
                "-o",
                output.toString(),
                "e2e/src/main/c/" + source),
            flags),
        "");
  }

  public synchronized void add(String... more) {
    lines.addAll(List.of(more));
    save();
  }

  public synchronized void heat(int gpu, int celsius) {
    String before = "^(gpu " + Hardware.uuid(gpu) + "(?: \\d+){5}) \\d+";
    lines.replaceAll(line -> line.replaceFirst(before, "$1 " + celsius));
    save();
  }

  /** Removes the lines that match. */
  public synchronized void remove(String regex) {
    lines.removeIf(line -> line.matches(regex));
    save();
  }

  private void save() {
    Disk.write(library.resolveSibling("fake-nvml.state"), String.join("\n", lines) + "\n");
  }

  /**
   * Builds the stand-in for the kernel module that NVIDIA's own library needs. It is loaded by
   * LD_PRELOAD.
   */
  public Path kernelModule(Programs programs, String version) {
    Path module = library.resolveSibling("fake_kernel.so");
    compile(
        programs,
        "fake_kernel.c",
        module,
        List.of(
            "-shared",
            "-fPIC",
            "-ldl",
            "-DUUID=\"" + Hardware.uuid(0) + "\"",
            "-DVERSION=\"" + version + "\""));
    return module;
  }

  /** How often a function has been called since a line "count FUNCTION" was added. */
  public long calls(String function) {
    Path log = library.resolveSibling("fake-nvml.calls");
    return Files.exists(log) ? Disk.read(log).lines().filter(function::equals).count() : 0;
  }
}
