package dev.gpumon.node.nvml;

import dev.gpumon.node.gpu.HostRoot;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds libnvidia-ml for {@link NvmlSource}, in the places where drivers are usually installed. */
public final class LibraryLocator {
  static final String NAME = "libnvidia-ml.so.1";

  /**
   * The driver roots of the GPU Operator's driver container, GKE, Container-Optimized OS, Talos,
   * Flatcar, containers into which a driver is mounted, and the host.
   */
  private static final List<String> ROOTS =
      List.of(
          "run/nvidia/driver",
          "home/kubernetes/bin/nvidia",
          "var/lib/nvidia",
          "usr/local/glibc",
          "opt/nvidia/current",
          "usr/local/nvidia",
          "");

  private static final List<String> FOLDERS =
      List.of(
          "usr/lib/x86_64-linux-gnu",
          "usr/lib/aarch64-linux-gnu",
          "usr/lib64",
          "lib64",
          "usr/lib",
          "usr/local/lib",
          "usr/lib/nvidia/tesla");

  private LibraryLocator() {}

  /**
   * The files to try, in order. The bare name comes first: it finds a library that the runtime
   * injected. {@code driverRoots} are absolute paths of the node, and come before the usual ones.
   */
  public static List<String> candidates(Path hostRoot, List<String> driverRoots) {
    Set<String> found = new LinkedHashSet<>(List.of(NAME));
    for (String root :
        Stream.concat(
                driverRoots.stream().map(root -> root.replaceFirst("^/+", "")), ROOTS.stream())
            .toList()) {
      for (String folder : FOLDERS) {
        // Links in a driver container are relative to its own root, and others to the host's root.
        Stream.of(
                HostRoot.resolve(hostRoot.resolve(root), Path.of(folder, NAME)),
                HostRoot.resolve(hostRoot, Path.of(root, folder, NAME)))
            .flatMap(Optional::stream)
            .filter(Files::isRegularFile)
            .forEach(file -> found.add(file.toString()));
      }
    }
    return List.copyOf(found);
  }
}
