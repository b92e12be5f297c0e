package dev.gpumon.node.gpu;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/**
 * Resolves paths in the node's file system, which the agent's container has mounted under a folder.
 */
public final class HostRoot {
  /** Ends a loop of links. */
  private static final int MAX_STEPS = 200;

  private HostRoot() {}

  /**
   * Follows symbolic links as if {@code root} were /. Debian's alternatives need this, because
   * their links are absolute. Empty if the file does not exist.
   */
  public static Optional<Path> resolve(Path root, Path relative) {
    Deque<Path> remaining = new ArrayDeque<>();
    relative.forEach(remaining::add);
    Path current = root;
    try {
      for (int steps = 0; !remaining.isEmpty() && steps < MAX_STEPS; steps++) {
        Path next = current.resolve(remaining.removeFirst()).normalize();
        if (!Files.isSymbolicLink(next)) {
          current = next.startsWith(root) ? next : root;
          continue;
        }
        Path target = Files.readSymbolicLink(next);
        for (int i = target.getNameCount() - 1; i >= 0; i--) {
          remaining.addFirst(target.getName(i));
        }
        current = target.isAbsolute() ? root : current;
      }
    } catch (IOException e) {
      return Optional.empty();
    }
    return Optional.of(current).filter(file -> remaining.isEmpty() && Files.exists(file));
  }
}
