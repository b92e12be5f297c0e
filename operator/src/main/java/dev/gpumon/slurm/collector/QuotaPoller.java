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
 * BeeGFS group quotas. They change slowly, so the last good ones stay, marked once they are stale.
 */
public final class QuotaPoller implements Poller {
  private static final Duration BETWEEN_RUNS = Duration.ofMinutes(10);

  private record Figures(List<Quota> quotas, Instant time) {}

  private interface Reader {
    Figures read(Instant now) throws IOException;
  }

  private final Reader reader;
  private final Duration goodFor;
  private final Duration maxAge;
  private @Nullable Figures last;

  private QuotaPoller(Reader reader, Duration goodFor, Duration maxAge) {
    this.reader = reader;
    this.goodFor = goodFor;
    this.maxAge = maxAge;
  }

  /** The figures are as old as the file. */
  public static Poller ofFile(Path file, Duration maxAge) {
    return new QuotaPoller(
        now ->
            new Figures(
                Quota.parse(file.toString(), InputFile.readOutput(file)),
                Files.isRegularFile(file) ? Files.getLastModifiedTime(file).toInstant() : now),
        Duration.ZERO,
        maxAge);
  }

  public static Poller ofCommand(List<String> command, Duration maxAge) {
    return new QuotaPoller(
        now -> {
          Commands.Result result = Commands.run(command, Duration.ofMinutes(1));
          if (result.code() != 0) {
            throw new IOException(
                command.get(0)
                    + " exited with "
                    + result.code()
                    + (result.error().isBlank()
                        ? ""
                        : ": " + Text.printable(result.error().strip(), 300))
                    + (result.error().contains("only root")
                        ? ". Have a job of root's save its output, and give that to --beegfs-file"
                        : ""));
          }
          return new Figures(Quota.parse(command.get(0), result.output()), now);
        },
        BETWEEN_RUNS,
        maxAge);
  }

  @Override
  public String name() {
    return "beegfs";
  }

  @Override
  public void poll(Instant now, Series out, Consumer<String> note) throws IOException {
    try {
      if (last == null || goodFor.isZero() || now.isAfter(last.time().plus(goodFor))) {
        last = reader.read(now);
      }
    } finally {
      Optional.ofNullable(last).ifPresent(figures -> write(figures, now, out));
    }
  }

  private void write(Figures figures, Instant now, Series out) {
    out.set(Metric.QUOTA_TIME, List.of(), (double) figures.time().getEpochSecond());
    out.set(Metric.QUOTA_STALE, List.of(), now.isAfter(figures.time().plus(maxAge)) ? 1 : 0);
    for (Quota quota : figures.quotas()) {
      List<String> labels = List.of(quota.group(), quota.pool());
      double limit = Double.isFinite(quota.limitBytes()) ? quota.limitBytes() : Double.NaN;
      out.set(Metric.QUOTA_USED, labels, quota.usedBytes());
      out.set(Metric.QUOTA_LIMIT, labels, limit);
      out.set(Metric.QUOTA_RATIO, labels, quota.usedBytes() / limit);
    }
  }
}
