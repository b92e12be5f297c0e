package dev.gpumon.health.agent.checks;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.base.Text;
import dev.gpumon.node.gpu.Sysfs;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Whether each BeeGFS mount is there and answers. A dead one blocks its caller, which the timeout
 * shows.
 */
public final class BeeGfsCheck {
  private BeeGfsCheck() {}

  /** {@code statfs} gives a mount's size, or zero on an error. */
  public static NodeCheck check(Path root, Path proc, ToLongFunction<Path> statfs) {
    return new NodeCheck(
        HealthSpec.Check.BeeGfs,
        input -> {
          Set<String> mounted =
              mountPoints(proc.resolve("1/mounts"), "\\S+\\s+(/\\S*)\\s+beegfs\\s.*");
          Set<String> all = new TreeSet<>(mounted);
          all.addAll(
              mountPoints(
                  root.resolve("etc/fstab"),
                  "[^#\\s]+\\s+(/\\S*)\\s+beegfs\\s(?!.*(?:noauto|automount)).*"));
          all.addAll(mountPoints(root.resolve("etc/beegfs/beegfs-mounts.conf"), "(/\\S*)\\s.*"));
          if (all.isEmpty()) {
            return List.of(CheckOutcome.unknown("", "the node has no BeeGFS mount"));
          }
          return all.stream()
              .map(
                  mount -> {
                    String target = Text.printable(mount, 200);
                    if (!mounted.contains(mount)) {
                      return CheckOutcome.fail(target, "configured, but not mounted");
                    }
                    return statfs.applyAsLong(Path.of(root + mount)) > 0
                        ? CheckOutcome.pass(target, "it answers")
                        : CheckOutcome.fail(target, "it gives an error");
                  })
              .toList();
        },
        Duration.ZERO,
        Duration.ofSeconds(10),
        CheckOutcome.fail("", "a mount does not answer"));
  }

  private static Set<String> mountPoints(Path table, String line) {
    return Sysfs.text(table)
        .lines()
        .filter(each -> each.startsWith("/") || each.contains("beegfs"))
        .map(String::strip)
        .map(Pattern.compile(line)::matcher)
        .filter(Matcher::matches)
        .map(match -> match.group(1).replace("\\040", " ").replaceFirst("(?<=.)/+$", ""))
        .collect(toSet());
  }
}
