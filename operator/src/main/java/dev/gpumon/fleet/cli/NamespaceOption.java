package dev.gpumon.fleet.cli;

import dev.gpumon.base.terminal.Arguments;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options -n and -A of the commands that a tenant can use. This is a picocli mixin. */
public final class NamespaceOption {
  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Only this namespace. The right to view it is enough.")
  @Nullable String namespaceOption;

  @Option(
      names = {"-A", "--all-namespaces"},
      description = "Every namespace, which is the default.")
  boolean allNamespaces;

  /** Null stands for all namespaces. */
  public @Nullable String namespace() {
    return allNamespaces || namespaceOption == null
        ? null
        : Arguments.namespace("--namespace", namespaceOption);
  }
}
