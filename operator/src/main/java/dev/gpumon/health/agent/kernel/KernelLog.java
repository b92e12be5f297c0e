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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Follows /dev/kmsg on a thread of its own, from the oldest record that the kernel still has, and
 * collects XIDs and errors for {@link KernelEvents}. The thread never waits for a poll, so that a
 * flood of records cannot delay an XID. Thread-safe.
 */
public final class KernelLog {
  static final int MAX_ERRORS = 1000;

  /** A record is: priority, sequence number, microseconds since the boot, flags; text. */
  private static final Pattern RECORD =
      Pattern.compile("([0-9]{1,4}),([0-9]{1,18}),([0-9]{1,18}),[^;]*;(.*)");

  /** A record that a program wrote has a facility, and so a greater number than the kernel's. */
  private static final int MAX_KERNEL_PRIORITY = 7;

  /** A lower number is more severe. */
  private static final int ERROR_PRIORITY = 3;

  private static final int MAX_DISTINCT_XIDS = 4096;
  private static final int MAX_ORIGINS = 16;
  private static final int MAX_READ_RETRIES = 100;

  /** Each read returns one record, and fails if the buffer cannot hold it. */
  private static final int BUFFER_BYTES = 16_384;

  /** A read that waits this long has reached the end of the old records. */
  private static final Duration END_OF_BACKLOG_WAIT = Duration.ofSeconds(2);

  record Line(long sequence, Instant time, String text) {}

  /**
   * The lines that report the same XID for the same device: how many, the last, and whom they name.
   */
  record RepeatedXid(XidLine xid, long count, Line last, Set<XidOrigin> origins) {
    static RepeatedXid first(XidLine xid, Line line) {
      return new RepeatedXid(xid, 1, line, Set.of(XidOrigin.parse(line.text())));
    }

    RepeatedXid and(Line line) {
      Set<XidOrigin> all = new HashSet<>(origins);
      all.add(all.size() < MAX_ORIGINS ? XidOrigin.parse(line.text()) : XidOrigin.UNKNOWN);
      return new RepeatedXid(xid, count + 1, line, all);
    }
  }

  /**
   * What was read since the last poll.
   *
   * @param xids in the order of their last lines
   * @param dropped whether records were lost, as when the kernel overwrote them before the read
   */
  record Batch(List<RepeatedXid> xids, List<Line> errors, boolean dropped) {}

  private final Path device;
  private final Instant bootTime;
  private final Map<XidLine, RepeatedXid> xids = new LinkedHashMap<>();
  private final Deque<Line> errors = new ArrayDeque<>();
  private final CompletableFuture<Boolean> opened = new CompletableFuture<>();
  private boolean dropped;
  private boolean started;
  private long lastCounted = -1;
  private long lastRead = -1;
  private Predicate<String> ignoredErrors = text -> false;
  private volatile Runnable onFault = () -> {};
  private volatile @Nullable String readError = "the kernel log has not been opened yet";

  public KernelLog(Path device, Instant bootTime) {
    this.device = device;
    this.bootTime = bootTime;
  }

  /** Returns why the log is not being read, or null if it is. */
  @Nullable String readError() {
    return readError;
  }

  /** Sets an action that runs when an XID needs a repair. */
  void onFault(Runnable action) {
    onFault = action;
  }

  /** Ignores the XIDs up to this record, because an earlier agent has counted them. */
  synchronized void skipXidsUpTo(long sequence) {
    lastCounted = sequence;
    xids.values().removeIf(repeated -> repeated.last().sequence() <= sequence);
  }

  /**
   * Returns what was read since the last call. The first call starts the thread, so that the errors
   * to ignore are known from the first line on.
   */
  synchronized Batch drain(Predicate<String> errorsToIgnore) {
    ignoredErrors = errorsToIgnore;
    if (!started) {
      started = true;
      Threads.repeat("kmsg", Duration.ofMinutes(1), this::follow);
      var unused = opened.completeOnTimeout(false, 1, TimeUnit.SECONDS).join();
    }
    var batch = new Batch(List.copyOf(xids.values()), List.copyOf(errors), dropped);
    xids.clear();
    errors.clear();
    dropped = false;
    return batch;
  }

  private void follow() {
    byte[] buffer = new byte[BUFFER_BYTES];
    try (var in = new FileInputStream(device.toFile())) {
      readError = null;
      opened.complete(true);
      boolean caughtUp = false;
      String partialLine = "";
      while (true) {
        long start = System.nanoTime();
        int length = read(in, buffer);
        caughtUp |= System.nanoTime() - start > END_OF_BACKLOG_WAIT.toNanos();
        String text = partialLine + new String(buffer, 0, length, UTF_8);
        int end = text.lastIndexOf('\n') + 1;
        partialLine = text.length() - end < BUFFER_BYTES ? text.substring(end) : "";
        for (String line : text.substring(0, end).lines().toList()) {
          parse(line, caughtUp);
        }
      }
    } catch (IOException e) {
      readError = "cannot read the kernel log: " + Text.cause(e);
      opened.complete(false);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void parse(String text, boolean caughtUp) {
    Matcher record = RECORD.matcher(text);
    if (!record.matches()) {
      return;
    }
    // The log's clock drifts, so it is used only for the records from before the agent started.
    Instant now = Instant.now();
    Instant logged = bootTime.plusMillis(Long.parseLong(record.group(3)) / 1000);
    Instant time = caughtUp || logged.isAfter(now) ? now : logged;
    add(
        Integer.parseInt(record.group(1)),
        new Line(Long.parseLong(record.group(2)), time, record.group(4)));
  }

  private synchronized void add(int priority, Line line) {
    // The log starts from its beginning again each time that it is opened.
    if (line.sequence() <= lastRead) {
      return;
    }
    dropped |= lastRead >= 0 && line.sequence() > lastRead + 1;
    lastRead = line.sequence();
    Optional<XidLine> xid =
        priority <= MAX_KERNEL_PRIORITY ? XidLine.parse(line.text()) : Optional.empty();
    if (xid.isPresent()) {
      addXid(xid.get(), line);
    } else if (priority <= ERROR_PRIORITY
        && !XidLine.isPartOfSxid(line.text())
        && !ignoredErrors.test(line.text())) {
      addError(line);
    }
  }

  private void addXid(XidLine xid, Line line) {
    if (line.sequence() <= lastCounted) {
      return;
    }
    // Removing it first moves it to the end of the order.
    RepeatedXid before = xids.remove(xid);
    if (xids.size() < MAX_DISTINCT_XIDS) {
      xids.put(xid, before == null ? RepeatedXid.first(xid, line) : before.and(line));
    } else {
      dropped = true;
    }
    if (before == null && xid.action().needsRepair()) {
      onFault.run();
    }
  }

  private void addError(Line line) {
    errors.addLast(line);
    if (errors.size() > MAX_ERRORS) {
      errors.removeFirst();
    }
  }

  private static int read(FileInputStream in, byte[] buffer)
      throws IOException, InterruptedException {
    int failures = 0;
    while (true) {
      try {
        int length = in.read(buffer);
        if (length >= 0) {
          return length;
        }
        // The device blocks until there is more, but a plain file in its place has an end.
        Thread.sleep(200);
      } catch (IOException overwritten) {
        // A read fails each time that the kernel has dropped records. The next read works again.
        if (++failures > MAX_READ_RETRIES) {
          throw overwritten;
        }
      }
    }
  }
}
