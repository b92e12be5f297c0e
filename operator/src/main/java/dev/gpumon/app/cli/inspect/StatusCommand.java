package dev.gpumon.app.cli.inspect;

import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** gpumon status: prints the {@link Diagnosis}, and can wait for the install to work. */
@Command(
    name = "status",
    description = "Says what is wrong and what to do, then the install's state.")
public final class StatusCommand implements Callable<Integer> {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(2);

  public enum Format {
    TABLE,
    JSON
  }

  @Mixin
  Output output =
      new Output(dev.gpumon.base.terminal.Format.TABLE, dev.gpumon.base.terminal.Format.JSON);

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--wait",
      paramLabel = "D",
      description =
          "Waits this long for the install to be Ready and to see a GPU node, and exits with 1 if"
              + " it does not.")
  @Nullable String wait;

  @Override
  public Integer call() throws InterruptedException {
    Instant deadline =
        wait == null
            ? Instant.MIN
            : Instant.now().plus(Durations.parse("--wait", wait, "0s", "1h"));
    Diagnosis diagnosis;
    try (KubernetesClient client = cluster.connect()) {
      diagnosis = Diagnosis.read(client);
      while (diagnosis.failure().isPresent() && Instant.now().isBefore(deadline)) {
        Thread.sleep(POLL_INTERVAL.toMillis());
        diagnosis = Diagnosis.read(client);
      }
    }
    new StatusListing(diagnosis).print(output);
    Optional<String> failure = diagnosis.failure();
    if (wait != null && failure.isPresent()) {
      return output.fail(ExitCodes.NEGATIVE, failure.get());
    }
    return ExitCodes.OK;
  }
}
