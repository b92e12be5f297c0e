package dev.gpumon.health.agent.checks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.Sysfs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Fails if more users are logged in to the node than spec.health.maxLoggedInUsers allows. Only
 * their number leaves this class, never their names.
 */
final class LoggedInUsersCheck implements NodeCheck {
  // The layout of glibc's struct utmp, in bytes.
  private static final int UTMP_SIZE = "aarch64".equals(System.getProperty("os.arch")) ? 400 : 384;
  private static final int UTMP_PID_OFFSET = 4;
  private static final int UTMP_USER_OFFSET = 44;
  private static final int UTMP_USER_SIZE = 32;

  /** The type of a utmp entry that stands for a login. */
  private static final int USER_PROCESS = 7;

  private final Path root;
  private final Path proc;

  LoggedInUsersCheck(Path root, Path proc) {
    this.root = root;
    this.proc = proc;
  }

  @Override
  public Check name() {
    return Check.LoggedInUsers;
  }

  @Override
  public boolean needsPrivileges() {
    return true;
  }

  @Override
  public Optional<Background> background() {
    return Optional.of(Background.QUICK);
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    // Newer distributions have no utmp.
    Optional<Set<String>> users = usersInUtmp().or(this::usersInLogind);
    if (users.isEmpty()) {
      return List.of(CheckOutcome.unknown("the node keeps no record of logins"));
    }
    int count = users.get().size();
    int max = input.settings().maxLoggedInUsers();
    CheckOutcome outcome =
        count > max
            ? CheckOutcome.fail("more than " + max + " are logged in")
            : CheckOutcome.pass("not over any limit");
    return List.of(outcome.withFigure(count));
  }

  /** Like the program who, this leaves out an entry whose process has ended. */
  private Optional<Set<String>> usersInUtmp() {
    ByteBuffer entries;
    try {
      entries = ByteBuffer.wrap(Files.readAllBytes(root.resolve("run/utmp")));
    } catch (IOException e) {
      return Optional.empty();
    }
    entries.order(ByteOrder.nativeOrder());
    Set<String> users = new HashSet<>();
    for (int start = 0; start + UTMP_SIZE <= entries.limit(); start += UTMP_SIZE) {
      String pid = String.valueOf(entries.getInt(start + UTMP_PID_OFFSET));
      if (entries.getShort(start) == USER_PROCESS && Files.exists(proc.resolve(pid))) {
        ByteBuffer name = entries.slice(start + UTMP_USER_OFFSET, UTMP_USER_SIZE);
        users.add(UTF_8.decode(name).toString().split("\0", 2)[0]);
      }
    }
    return Optional.of(users);
  }

  private Optional<Set<String>> usersInLogind() {
    Path sessions = root.resolve("run/systemd/sessions");
    if (!Files.isDirectory(sessions)) {
      return Optional.empty();
    }
    return Optional.of(
        Sysfs.children(sessions).stream()
            // Beside each session's file is a named pipe. Reading that would block.
            .filter(Files::isRegularFile)
            .map(file -> Sysfs.text(file).lines().toList())
            .filter(LoggedInUsersCheck::isOpenUserSession)
            .flatMap(List::stream)
            .filter(line -> line.startsWith("UID="))
            .collect(toSet()));
  }

  private static boolean isOpenUserSession(List<String> lines) {
    return lines.stream().anyMatch(line -> line.matches("CLASS=user(-early)?"))
        && !lines.contains("STATE=closing");
  }
}
