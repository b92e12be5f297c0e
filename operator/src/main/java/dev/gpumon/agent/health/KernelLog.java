package dev.gpumon.agent.health;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.agent.gpu.Sysfs;
import dev.gpumon.support.Text;
import dev.gpumon.support.Threads;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Follows /dev/kmsg from the oldest record that the kernel still has. */
final class KernelLog {
  /** Only the kernel's own records: a program's have a facility, and so a number above 7. */
  private static final Pattern RECORD =
      Pattern.compile("([0-7]),([0-9]{1,18}),([0-9]{1,18}),[^;]*;(.*)");

  private static final int ERROR = 3;

  /** A read that waits this long has found the end of the backlog. */
  private static final Duration CATCH_UP = Duration.ofSeconds(2);

  record Line(long sequence, Instant time, boolean error, String text) {}

  private final BlockingQueue<Line> lines = new ArrayBlockingQueue<>(4096);
  private volatile @Nullable String problem = "the kernel log has not been opened yet";

  KernelLog(Path device, Path proc) {
    Threads.repeat("kmsg", Duration.ofMinutes(1), () -> follow(device, proc));
  }

  @Nullable String problem() {
    return problem;
  }

  /** Errors and NVIDIA's lines since the last call. */
  List<Line> drain() {
    List<Line> drained = new ArrayList<>();
    lines.drainTo(drained);
    return drained;
  }

  private void follow(Path device, Path proc) {
    Instant opened = Instant.now();
    String uptime = Sysfs.text(proc.resolve("uptime")).split("\\.", 2)[0];
    Instant boot = opened.minusSeconds(uptime.matches("[0-9]{1,12}") ? Long.parseLong(uptime) : 0);
    // Each read gives one record, and fails if the buffer cannot hold it.
    byte[] buffer = new byte[16_384];
    try (var in = new FileInputStream(device.toFile())) {
      problem = null;
      boolean live = false;
      while (true) {
        long asked = System.nanoTime();
        int length = read(in, buffer);
        live |= System.nanoTime() - asked > CATCH_UP.toNanos();
        for (String text : new String(buffer, 0, length, UTF_8).lines().toList()) {
          Matcher record = RECORD.matcher(text);
          if (record.matches()) {
            // The log's clock drifts, so it dates only what came before us.
            Instant now = Instant.now();
            Instant logged = boot.plusMillis(Long.parseLong(record.group(3)) / 1000);
            var line =
                new Line(
                    Long.parseLong(record.group(2)),
                    live || logged.isAfter(now) ? now : logged,
                    Integer.parseInt(record.group(1)) <= ERROR,
                    record.group(4));
            if (line.error() || line.text().contains("NVRM") || line.text().contains("SXid")) {
              lines.put(line);
            }
          }
        }
      }
    } catch (IOException e) {
      problem = "cannot read the kernel log: " + Text.cause(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static int read(FileInputStream in, byte[] buffer)
      throws IOException, InterruptedException {
    int length;
    try {
      length = in.read(buffer);
    } catch (IOException overwritten) {
      // The kernel says once that it has dropped records that we had not read, then goes on.
      length = in.read(buffer);
    }
    // A plain file in its place has an end.
    for (; length < 0; length = in.read(buffer)) {
      Thread.sleep(200);
    }
    return length;
  }
}
