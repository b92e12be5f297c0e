package dev.gpumon.health.agent.checks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.node.gpu.Sysfs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Counts the distinct users who are logged in. Their names go nowhere. */
public final class LoginCount {
  private static final int UTMP_RECORD =
      "aarch64".equals(System.getProperty("os.arch")) ? 400 : 384;
  private static final int USER_PROCESS = 7;

  private LoginCount() {}

  public static NodeCheck check(Path root, Path proc) {
    return NodeCheck.quick(
        HealthSpec.Check.LoggedInUsers,
        input ->
            List.of(
                fromUtmp(root.resolve("run/utmp"), proc)
                    .or(() -> fromLogind(root.resolve("run/systemd/sessions")))
                    .map(
                        users -> {
                          int most = input.settings().maxLoggedInUsers();
                          return (users.size() > most
                                  ? CheckOutcome.fail("", "more than " + most + " are logged in")
                                  : CheckOutcome.pass("", "not over any limit"))
                              .with(users.size());
                        })
                    .orElse(CheckOutcome.unknown("", "the node keeps no record of logins"))));
  }

  /** As who does it: an entry whose process is gone is left out. */
  private static Optional<Set<String>> fromUtmp(Path file, Path proc) {
    try {
      ByteBuffer records = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.nativeOrder());
      return Optional.of(
          IntStream.range(0, records.limit() / UTMP_RECORD)
              .map(i -> i * UTMP_RECORD)
              .filter(
                  at ->
                      records.getShort(at) == USER_PROCESS
                          && Files.exists(proc.resolve(String.valueOf(records.getInt(at + 4)))))
              .mapToObj(at -> UTF_8.decode(records.slice(at + 44, 32)).toString().split("\0", 2)[0])
              .collect(toSet()));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Newer distributions have no utmp. Beside each session's file is a pipe, which would block. */
  private static Optional<Set<String>> fromLogind(Path sessions) {
    return Optional.of(sessions)
        .filter(Files::isDirectory)
        .map(
            folder ->
                Sysfs.children(folder).stream()
                    .filter(Files::isRegularFile)
                    .map(file -> Sysfs.text(file).lines().toList())
                    .filter(
                        lines ->
                            lines.stream().anyMatch(line -> line.matches("CLASS=user(-early)?"))
                                && !lines.contains("STATE=closing"))
                    .flatMap(List::stream)
                    .filter(line -> line.startsWith("UID="))
                    .collect(toSet()));
  }
}
