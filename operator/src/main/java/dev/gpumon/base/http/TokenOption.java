package dev.gpumon.base.http;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The command-line option that tells a pod of ours where its {@link MetricsToken} is. */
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
