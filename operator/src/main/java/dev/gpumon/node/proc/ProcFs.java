package dev.gpumon.node.proc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads files of the node's /proc. A process can end at any moment, so every read may come back
 * empty. Not thread-safe.
 */
public final class ProcFs {
  private static final int MAX_FILE_BYTES = 4 << 20;
  private static final int TICKS_PER_SECOND = 100;
  private static final String INITIAL_PID_NAMESPACE = "pid:[4026531836]";

  private final Path root;
  private final String prefix;

  private final Environments environments = new Environments();

  public ProcFs(Path root) {
    this.root = root;
    this.prefix = root + "/";
  }

  @Nullable Stat stat(int pid) {
    return Stat.parse(text(pid, "stat"));
  }

  /** Empty if unreadable. */
  String text(Object pid, String file) {
    try (var in = new FileInputStream(prefix + pid + "/" + file)) {
      return new String(in.readNBytes(MAX_FILE_BYTES), UTF_8);
    } catch (IOException e) {
      return "";
    }
  }

  @Nullable Long uid(int pid) {
    return statusField(pid, "Uid:").stream()
        .findFirst()
        .filter(uid -> uid.matches("[0-9]{1,10}"))
        .map(Long::valueOf)
        .orElse(null);
  }

  boolean environmentNamesDevices(int pid) {
    return environments.nameDevices(prefix + pid + "/environ");
  }

  /** Whether the process was started as a program of this file name. */
  public boolean runs(int pid, String program) {
    String first = text(pid, "cmdline").split("[\0 ]", 2)[0];
    return first.equals(program)
        || first.endsWith("/" + program)
        || link(pid, "exe").endsWith("/" + program);
  }

  /** The processes of these names that root runs outside any container. */
  public List<HostDaemon> daemons(Set<String> names) {
    long boot =
        text(".", "stat")
            .lines()
            .filter(line -> line.matches("btime [0-9]{1,12}"))
            .mapToLong(line -> Long.parseLong(line.substring(6)))
            .findFirst()
            .orElse(0);
    int depth = statusField(1, "NSpid:").size();
    List<HostDaemon> found = new ArrayList<>();
    for (String entry : requireNonNullElse(root.toFile().list(), new String[0])) {
      int pid = NumberUtils.toInt(entry);
      Stat stat = pid > 0 ? stat(pid) : null;
      if (stat != null
          && !stat.exiting()
          && names.contains(stat.name())
          && Objects.equals(uid(pid), 0L)
          && statusField(pid, "NSpid:").size() <= Math.max(1, depth)) {
        found.add(
            new HostDaemon(
                stat.name(),
                link(pid, "exe"),
                List.of(text(pid, "cmdline").split("\0", -1)),
                Instant.ofEpochSecond(boot + stat.startTime() / TICKS_PER_SECOND)));
      }
    }
    return found;
  }

  /** Whether the process sees the same mounts as init, which no container does. */
  boolean sharesMountsWithInit(int pid) {
    String mounts = link(pid, "ns/mnt");
    return !mounts.isEmpty() && mounts.equals(link(1, "ns/mnt"));
  }

  /**
   * Whether we run in a PID namespace below that of this /proc. The driver then leaves out the
   * processes that we cannot see, and the node would look clean.
   */
  public boolean lacksHostPid() {
    return statusField("self", "NSpid:").size() > 1;
  }

  /**
   * Whether this /proc belongs to a container. That alone is no fault: a node of a kind cluster is
   * a container.
   */
  public boolean isNested() {
    String namespace = link("self", "ns/pid");
    return !namespace.isEmpty() && !namespace.equals(INITIAL_PID_NAMESPACE);
  }

  private List<String> statusField(Object pid, String key) {
    return text(pid, "status")
        .lines()
        .filter(line -> line.startsWith(key))
        .findFirst()
        .map(line -> List.of(line.substring(key.length()).strip().split("\\s+", -1)))
        .orElse(List.of());
  }

  private String link(Object pid, String name) {
    try {
      return Files.readSymbolicLink(root.resolve(pid + "/" + name)).toString();
    } catch (IOException e) {
      return "";
    }
  }
}
