package dev.gpumon.slurm.collector;

import dev.gpumon.base.Commands;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Polls BeeGFS group quotas, from a file or from a command. Quotas change slowly, so after a failed
 * poll the last good ones are still served. A series says when they have become stale.
 */
public final class QuotaPoller implements Poller {
  private static final Duration COMMAND_INTERVAL = Duration.ofMinutes(10);
  private static final Duration COMMAND_TIMEOUT = Duration.ofMinutes(1);

  private record Snapshot(List<Quota> quotas, Instant time) {}

  private interface Reader {
    Snapshot read(Instant now) throws IOException;
  }

  private final Reader reader;
  private final Duration readInterval;
  private final Duration maxAge;
  private @Nullable Snapshot last;

  private QuotaPoller(Reader reader, Duration readInterval, Duration maxAge) {
    this.reader = reader;
    this.readInterval = readInterval;
    this.maxAge = maxAge;
  }

  /** Reads the file at every poll. The quotas' age is that of the file. */
  public static Poller ofFile(Path file, Duration maxAge) {
    return new QuotaPoller(
        now ->
            new Snapshot(
                QuotaParser.parse(file.toString(), InputFile.readOutput(file)),
                Files.isRegularFile(file) ? Files.getLastModifiedTime(file).toInstant() : now),
        Duration.ZERO,
        maxAge);
  }

  /** Runs the command every ten minutes, and after a failure at every poll. */
  public static Poller ofCommand(List<String> command, Duration maxAge) {
    return new QuotaPoller(
        now -> new Snapshot(QuotaParser.parse(command.get(0), run(command)), now),
        COMMAND_INTERVAL,
        maxAge);
  }

  private static String run(List<String> command) throws IOException {
    Commands.Result result = Commands.run(command, COMMAND_TIMEOUT);
    if (result.code() == 0) {
      return result.output();
    }
    String message = command.get(0) + " exited with " + result.code();
    if (!result.error().isBlank()) {
      message += ": " + Text.printable(result.error().strip(), 300);
    }
    if (result.error().contains("only root")) {
      message += ". Have a job of root's save its output, and give that to --beegfs-file";
    }
    throw new IOException(message);
  }

  @Override
  public String name() {
    return "beegfs";
  }

  @Override
  public void poll(Instant now, Series out, Consumer<String> warn) throws IOException {
    try {
      if (last == null || readInterval.isZero() || now.isAfter(last.time().plus(readInterval))) {
        last = reader.read(now);
      }
    } finally {
      Optional.ofNullable(last).ifPresent(snapshot -> write(snapshot, now, out));
    }
  }

  private void write(Snapshot snapshot, Instant now, Series out) {
    out.set(Metric.QUOTA_TIME, List.of(), (double) snapshot.time().getEpochSecond());
    out.set(Metric.QUOTA_STALE, List.of(), now.isAfter(snapshot.time().plus(maxAge)) ? 1 : 0);
    for (Quota quota : snapshot.quotas()) {
      List<String> labels = List.of(quota.group(), quota.pool());
      double limit = Double.isFinite(quota.limitBytes()) ? quota.limitBytes() : Double.NaN;
      out.set(Metric.QUOTA_USED, labels, quota.usedBytes());
      out.set(Metric.QUOTA_LIMIT, labels, limit);
      out.set(Metric.QUOTA_RATIO, labels, quota.usedBytes() / limit);
    }
  }
}
