package dev.gpumon.health.agent.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Follows /dev/kmsg from the oldest record that the kernel still has. It never waits for a poll, so
 * no flood can keep an XID back.
 */
public final class KernelLog {
  static final int MOST_ERRORS = 1000;

  private static final Pattern RECORD =
      Pattern.compile("([0-9]{1,4}),([0-9]{1,18}),([0-9]{1,18}),[^;]*;(.*)");

  /** A program's records have a facility, and so a greater number. */
  private static final int KERNELS_OWN = 7;

  private static final int ERROR = 3;
  private static final int MOST_KINDS = 4096;
  private static final int MOST_RETRIES = 100;

  /** A read that waits this long has found the end of the backlog. */
  private static final Duration CATCH_UP = Duration.ofSeconds(2);

  record Line(long sequence, Instant time, String text) {}

  /** Lines that say the same, and the last of them. */
  record Repeated(XidLine xid, long count, Line last) {}

  /**
   * What came since the last poll.
   *
   * @param xids in the order of their last lines
   * @param dropped whether the kernel overwrote records before we had read them
   */
  record News(List<Repeated> xids, List<Line> errors, boolean dropped) {}

  private final Path device;
  private final Instant boot;
  private final Map<XidLine, Repeated> xids = new LinkedHashMap<>();
  private final Deque<Line> errors = new ArrayDeque<>();
  private final CompletableFuture<Boolean> opened = new CompletableFuture<>();
  private boolean dropped;
  private boolean started;
  private long counted = -1;
  private Predicate<String> ignored = text -> false;
  private long lastRead = -1;
  private volatile Runnable onFault = () -> {};
  private volatile @Nullable String problem = "the kernel log has not been opened yet";

  public KernelLog(Path device, Instant boot) {
    this.device = device;
    this.boot = boot;
  }

  @Nullable String problem() {
    return problem;
  }

  /** Runs this when an XID calls for a repair. */
  void onFault(Runnable action) {
    onFault = action;
  }

  /** Says that an earlier agent has counted the XIDs up to this record. */
  synchronized void skipTo(long sequence) {
    counted = sequence;
    xids.values().removeIf(each -> each.last().sequence() <= sequence);
  }

  /**
   * The first call starts the reading, so that the errors to ignore are known from the first line.
   */
  synchronized News drain(Predicate<String> toIgnore) {
    ignored = toIgnore;
    if (!started) {
      started = true;
      Threads.repeat("kmsg", Duration.ofMinutes(1), this::follow);
      var unused = opened.completeOnTimeout(false, 1, TimeUnit.SECONDS).join();
    }
    var news = new News(List.copyOf(xids.values()), List.copyOf(errors), dropped);
    xids.clear();
    errors.clear();
    dropped = false;
    return news;
  }

  private void follow() {
    // Each read gives one record, and fails if the buffer cannot hold it.
    byte[] buffer = new byte[16_384];
    try (var in = new FileInputStream(device.toFile())) {
      problem = null;
      opened.complete(true);
      boolean live = false;
      String rest = "";
      while (true) {
        long asked = System.nanoTime();
        int length = read(in, buffer);
        live |= System.nanoTime() - asked > CATCH_UP.toNanos();
        String text = rest + new String(buffer, 0, length, UTF_8);
        int end = text.lastIndexOf('\n') + 1;
        rest = text.length() - end < buffer.length ? text.substring(end) : "";
        for (String line : text.substring(0, end).lines().toList()) {
          Matcher record = RECORD.matcher(line);
          if (record.matches()) {
            // The log's clock drifts, so it dates only what came before us.
            Instant now = Instant.now();
            Instant logged = boot.plusMillis(Long.parseLong(record.group(3)) / 1000);
            take(
                Integer.parseInt(record.group(1)),
                new Line(
                    Long.parseLong(record.group(2)),
                    live || logged.isAfter(now) ? now : logged,
                    record.group(4)));
          }
        }
      }
    } catch (IOException e) {
      problem = "cannot read the kernel log: " + Text.cause(e);
      opened.complete(false);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void take(int level, Line line) {
    if (line.sequence() <= lastRead) {
      return;
    }
    dropped |= lastRead >= 0 && line.sequence() > lastRead + 1;
    lastRead = line.sequence();
    XidLine xid =
        level <= KERNELS_OWN && (line.text().contains("NVRM") || line.text().contains("SXid"))
            ? XidLine.parse(line.text()).orElse(null)
            : null;
    if (xid != null && line.sequence() > counted) {
      Repeated before = xids.remove(xid);
      dropped |= xids.size() >= MOST_KINDS;
      if (xids.size() < MOST_KINDS) {
        xids.put(xid, new Repeated(xid, before == null ? 1 : before.count() + 1, line));
      }
      if (before == null && xid.action().needsRepair()) {
        onFault.run();
      }
    } else if (xid == null && level <= ERROR && !ignored.test(line.text())) {
      errors.addLast(line);
      if (errors.size() > MOST_ERRORS) {
        errors.removeFirst();
      }
    }
  }

  private static int read(FileInputStream in, byte[] buffer)
      throws IOException, InterruptedException {
    for (int failures = 0; ; ) {
      try {
        int length = in.read(buffer);
        if (length >= 0) {
          return length;
        }
        // A plain file in its place has an end.
        Thread.sleep(200);
      } catch (IOException overwritten) {
        // A read fails each time that the kernel has dropped records, and the next one goes on.
        if (++failures > MOST_RETRIES) {
          throw overwritten;
        }
      }
    }
  }
}
