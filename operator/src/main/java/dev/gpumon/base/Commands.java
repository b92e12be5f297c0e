package dev.gpumon.base;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.input.InputFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs another program, such as smartctl, with a timeout and with no shell. */
public final class Commands {
  public record Result(int code, String output, String error) {}

  private static final int MAX_ERROR_BYTES = 4096;

  private Commands() {}

  /** Kills the program if it outlasts the timeout. Keeps only the start of its standard error. */
  public static Result run(List<String> command, Duration timeout) throws IOException {
    Process process = new ProcessBuilder(command).start();
    process.getOutputStream().close();
    FutureTask<String> error = inBackground(() -> readStart(process.getErrorStream()));
    FutureTask<Result> result =
        inBackground(
            () -> {
              byte[] output = process.getInputStream().readNBytes(InputFile.MAX_BYTES);
              return new Result(process.waitFor(), new String(output, UTF_8), error.get());
            });
    try {
      return result.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException | ExecutionException e) {
      throw new IOException(
          command.get(0) + " did not finish within " + timeout.toSeconds() + " s");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
  }

  /** The rest is read and dropped, or a full pipe would block the program. */
  private static String readStart(InputStream stream) throws IOException {
    byte[] start = stream.readNBytes(MAX_ERROR_BYTES);
    stream.transferTo(OutputStream.nullOutputStream());
    return new String(start, UTF_8);
  }

  private static <T> FutureTask<T> inBackground(Callable<T> work) {
    var task = new FutureTask<>(work);
    Threads.named("command").newThread(task).start();
    return task;
  }
}
