package dev.gpumon.node.gpu;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/** Paths below a folder that stands for another file system's root. */
public final class HostRoot {
  private HostRoot() {}

  /**
   * Follows links as if {@code root} were /, which Debian's alternatives need. Empty if nothing is
   * there.
   */
  public static Optional<Path> resolve(Path root, Path relative) {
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
    return Optional.of(at).filter(file -> remaining.isEmpty() && Files.exists(file));
  }
}
