package dev.gpumon.agent.proc;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A program that root runs on the node itself, and not in a container.
 *
 * @param arguments never to be shown: a command line may hold secrets
 */
public record Daemon(String name, String executable, List<String> arguments, Instant started) {
  /** The value after one of these flags, in either spelling. */
  public Optional<String> option(String... flags) {
    for (int i = arguments.size() - 1; i > 0; i--) {
      String[] parts = arguments.get(i).split("=", 2);
      if (List.of(flags).contains(parts[0])) {
        return parts.length == 2
            ? Optional.of(parts[1])
            : arguments.stream().skip(i + 1L).findFirst();
      }
    }
    return Optional.empty();
  }

  @Override
  public String toString() {
    return name;
  }
}
