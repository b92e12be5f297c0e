package dev.gpumon.agent.nvml;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds libnvidia-ml where drivers are usually installed. */
public final class LibraryLocator {
  static final String NAME = "libnvidia-ml.so.1";

  /**
   * The GPU Operator's driver container, GKE, Container-Optimized OS, Talos, Flatcar and the host.
   */
  private static final List<String> ROOTS =
      List.of(
          "run/nvidia/driver",
          "home/kubernetes/bin/nvidia",
          "var/lib/nvidia",
          "usr/local/glibc",
          "opt/nvidia/current",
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
   * What to try, in order. The bare name comes first: it finds a library that the runtime injected.
   */
  public static List<String> candidates(Path hostRoot) {
    return candidates(hostRoot, List.of());
  }

  /** {@code driverRoots} are absolute paths of the node, and come before the usual ones. */
  public static List<String> candidates(Path hostRoot, List<String> driverRoots) {
    Set<String> found = new LinkedHashSet<>(List.of(NAME));
    for (String root :
        Stream.concat(
                driverRoots.stream().map(root -> root.replaceFirst("^/+", "")), ROOTS.stream())
            .toList()) {
      for (String folder : FOLDERS) {
        // A driver container's links mean its own root; the others' mean the host's.
        Stream.of(
                resolve(hostRoot.resolve(root), Path.of(folder, NAME)),
                resolve(hostRoot, Path.of(root, folder, NAME)))
            .flatMap(Optional::stream)
            .forEach(file -> found.add(file.toString()));
      }
    }
    return List.copyOf(found);
  }

  /** Follows links as if {@code root} were /, which Debian's alternatives need. */
  private static Optional<Path> resolve(Path root, Path relative) {
    Deque<Path> remaining = new ArrayDeque<>();
    relative.forEach(remaining::add);
    Path at = root;
    try {
      for (int steps = 0; !remaining.isEmpty() && steps < 200; steps++) {
        Path next = at.resolve(remaining.removeFirst()).normalize();
        if (!Files.isSymbolicLink(next)) {
          at = next.startsWith(root) ? next : root;
          continue;
        }
        Path target = Files.readSymbolicLink(next);
        for (int i = target.getNameCount() - 1; i >= 0; i--) {
          remaining.addFirst(target.getName(i));
        }
        at = target.isAbsolute() ? root : at;
      }
    } catch (IOException e) {
      return Optional.empty();
    }
    return Optional.of(at).filter(file -> remaining.isEmpty() && Files.isRegularFile(file));
  }
}
