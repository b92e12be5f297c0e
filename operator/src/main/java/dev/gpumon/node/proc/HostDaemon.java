package dev.gpumon.node.proc;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A program that root runs on the node itself, such as containerd. The agent finds the container
 * runtime's configuration through it.
 *
 * @param arguments never to be shown: a command line may hold secrets
 */
public record HostDaemon(String name, String executable, List<String> arguments, Instant started) {
  /** The last value of any of these flags. */
  public Optional<String> option(String... flags) {
    return options(flags).stream().reduce((first, second) -> second);
  }

  /** The values of these flags, after a space or an equals sign. */
  public List<String> options(String... flags) {
    List<String> values = new ArrayList<>();
    for (int i = 1; i < arguments.size(); i++) {
      String[] parts = arguments.get(i).split("=", 2);
      if (List.of(flags).contains(parts[0]) && (parts.length == 2 || i + 1 < arguments.size())) {
        values.add(parts.length == 2 ? parts[1] : arguments.get(i + 1));
      }
    }
    return values;
  }

  @Override
  public String toString() {
    return name;
  }
}
