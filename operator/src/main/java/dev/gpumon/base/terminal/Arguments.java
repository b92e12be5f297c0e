package dev.gpumon.base.terminal;

import dev.gpumon.base.input.BadInputException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Checks the values that a user gives to a command. Each check throws a {@link BadInputException}
 * that names the option.
 */
public final class Arguments {
  private static final Pattern ADDRESS = Pattern.compile("\\[?(.*?)]?:([0-9]{1,5})");
  private static final Pattern NAMESPACE = Pattern.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");
  private static final Pattern NODE_NAME = Pattern.compile("[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?");

  private Arguments() {}

  /** Parses HOST:PORT, or :PORT for every interface. */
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
    if (!NAMESPACE.matcher(name).matches()) {
      throw new BadInputException(option + ": '" + name + "' is not a namespace name");
    }
    return name;
  }

  public static boolean isNodeName(String name) {
    return NODE_NAME.matcher(name).matches();
  }

  public static void checkNodeName(String node) {
    if (!isNodeName(node)) {
      throw new BadInputException("'" + node + "' is not a node's name");
    }
  }

  /** Returns the absolute path of a directory that must exist. */
  public static Path directory(String option, Path path) {
    if (!Files.isDirectory(path)) {
      throw new BadInputException(option + ": " + path + " is not a directory");
    }
    return path.toAbsolutePath().normalize();
  }

  /** Returns the value of an environment variable. The error ends with the advice. */
  public static String environment(String variable, String advice) {
    String value = System.getenv(variable);
    if (value == null || value.isEmpty()) {
      throw new BadInputException(variable + " is not set; " + advice);
    }
    return value;
  }
}
