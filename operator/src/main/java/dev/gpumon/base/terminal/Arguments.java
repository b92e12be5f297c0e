package dev.gpumon.base.terminal;

import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.input.BadInputException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Checks option values. */
public final class Arguments {
  private static final Pattern ADDRESS = Pattern.compile("\\[?(.*?)]?:([0-9]{1,5})");

  private Arguments() {}

  /** HOST:PORT, or :PORT for every interface. */
  public static InetSocketAddress listenAddress(String text) {
    Matcher match = ADDRESS.matcher(text);
    if (!match.matches() || Integer.parseInt(match.group(2)) > 65_535) {
      throw new BadInputException("--listen: '" + text + "' is not HOST:PORT or :PORT");
    }
    int port = Integer.parseInt(match.group(2));
    return match.group(1).isEmpty()
        ? new InetSocketAddress(port)
        : new InetSocketAddress(match.group(1), port);
  }

  public static String namespace(String option, String name) {
    if (!name.matches("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")) {
      throw new BadInputException(option + ": '" + name + "' is not a namespace name");
    }
    return name;
  }

  public static void checkNodeName(String node) {
    if (!node.matches(KeyRef.OBJECT)) {
      throw new BadInputException("'" + node + "' is not a node's name");
    }
  }

  public static Path directory(String option, Path path) {
    if (!Files.isDirectory(path)) {
      throw new BadInputException(option + ": " + path + " is not a directory");
    }
    return path.toAbsolutePath().normalize();
  }

  public static String environment(String variable, String otherwise) {
    String value = System.getenv(variable);
    if (value == null || value.isEmpty()) {
      throw new BadInputException(variable + " is not set; " + otherwise);
    }
    return value;
  }
}
