package dev.gpumon.base;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.input.InputFile;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs another program, with no shell. */
public final class Commands {
  public record Result(int code, String output, String error) {}

  private Commands() {}

  /** Only the start of its standard error is kept. It is ended if it outlasts {@code patience}. */
  public static Result run(List<String> command, Duration patience) throws IOException {
    Process process = new ProcessBuilder(command).start();
    process.getOutputStream().close();
    var complaining =
        new FutureTask<>(
            () -> {
              byte[] start = process.getErrorStream().readNBytes(4096);
              process.getErrorStream().transferTo(OutputStream.nullOutputStream());
              return new String(start, UTF_8);
            });
    Threads.named("command").newThread(complaining).start();
    var reading =
        new FutureTask<>(
            () -> {
              byte[] output = process.getInputStream().readNBytes(InputFile.MAX_BYTES);
              return new Result(process.waitFor(), new String(output, UTF_8), complaining.get());
            });
    Threads.named("command").newThread(reading).start();
    try {
      return reading.get(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException | ExecutionException e) {
      throw new IOException(
          command.get(0) + " did not finish within " + patience.toSeconds() + " s");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
  }
}
