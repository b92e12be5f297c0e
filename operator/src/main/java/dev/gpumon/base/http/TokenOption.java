package dev.gpumon.base.http;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where a pod of ours finds the {@link MetricsToken}. */
public final class TokenOption {
  @Option(
      names = "--metrics-token-file",
      paramLabel = "FILE",
      description = "The bearer token that every route but the probes then needs.")
  @Nullable Path file;

  public @Nullable MetricsToken token() {
    return file == null ? null : new MetricsToken(file);
  }
}
