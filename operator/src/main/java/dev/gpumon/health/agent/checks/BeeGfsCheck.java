package dev.gpumon.health.agent.checks;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.base.Text;
import dev.gpumon.node.gpu.Sysfs;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Fails for each BeeGFS mount that is configured and missing, or that does not answer. A dead mount
 * blocks the thread that asks it, so a timeout is a failure too.
 */
public final class BeeGfsCheck implements NodeCheck {
  // Each pattern matches one line of its file, and captures the mount point.
  private static final Pattern MOUNTS_LINE = Pattern.compile("\\S+\\s+(/\\S*)\\s+beegfs\\s.*");
  private static final Pattern FSTAB_LINE =
      Pattern.compile("[^#\\s]+\\s+(/\\S*)\\s+beegfs\\s(?!.*(?:noauto|automount)).*");
  private static final Pattern BEEGFS_MOUNTS_LINE = Pattern.compile("(/\\S*)\\s.*");

  private final Path root;
  private final Path proc;
  private final ToLongFunction<Path> statfs;

  /** {@code statfs} returns the size of a mount, or zero on an error. */
  public BeeGfsCheck(Path root, Path proc, ToLongFunction<Path> statfs) {
    this.root = root;
    this.proc = proc;
    this.statfs = statfs;
  }

  @Override
  public Check name() {
    return Check.BeeGfs;
  }

  @Override
  public boolean needsPrivileges() {
    return true;
  }

  @Override
  public Optional<Background> background() {
    return Optional.of(
        new Background(
            Duration.ZERO, Duration.ofSeconds(10), CheckOutcome.fail("a mount does not answer")));
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    Set<String> mounted = mountPoints(proc.resolve("1/mounts"), MOUNTS_LINE);
    Set<String> expected = new TreeSet<>(mounted);
    expected.addAll(mountPoints(root.resolve("etc/fstab"), FSTAB_LINE));
    expected.addAll(mountPoints(root.resolve("etc/beegfs/beegfs-mounts.conf"), BEEGFS_MOUNTS_LINE));
    if (expected.isEmpty()) {
      return List.of(CheckOutcome.unknown("the node has no BeeGFS mount"));
    }
    return expected.stream().map(mount -> check(mount, mounted.contains(mount))).toList();
  }

  private CheckOutcome check(String mountPoint, boolean mounted) {
    String target = Text.printable(mountPoint, 200);
    if (!mounted) {
      return CheckOutcome.fail(target, "configured, but not mounted");
    }
    return statfs.applyAsLong(Path.of(root + mountPoint)) > 0
        ? CheckOutcome.pass(target, "it answers")
        : CheckOutcome.fail(target, "it gives an error");
  }

  private static Set<String> mountPoints(Path file, Pattern line) {
    return Sysfs.text(file)
        .lines()
        .filter(each -> each.startsWith("/") || each.contains("beegfs"))
        .map(String::strip)
        .map(line::matcher)
        .filter(Matcher::matches)
        .map(match -> normalize(match.group(1)))
        .collect(toSet());
  }

  /** These files write a space as an octal escape, and may end a path with slashes. */
  private static String normalize(String mountPoint) {
    return mountPoint.replace("\\040", " ").replaceFirst("(?<=.)/+$", "");
  }
}
