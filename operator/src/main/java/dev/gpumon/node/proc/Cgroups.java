package dev.gpumon.node.proc;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.node.proc.CgroupPlacement.ContainerGroup;
import dev.gpumon.node.proc.CgroupPlacement.PodGroup;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses /proc/PID/cgroup into a {@link CgroupPlacement}. It matches single path segments and never
 * a prefix, because a private cgroup namespace cuts the front off, and nesting adds to the front.
 */
public final class Cgroups {
  /** A UUID with dashes or underscores, or the 32 digits of a static pod. */
  private static final Pattern POD =
      Pattern.compile(
          "(?:.*-)?pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:\\.slice)?");

  private static final Pattern CONTAINER =
      Pattern.compile("(?:(.*)[-_])?([0-9a-f]{64})(?:\\.scope)?");
  private static final Pattern SLURM = Pattern.compile("slurm|slurm_.+|(?:.+_)?slurmstepd\\.scope");
  private static final Pattern JOB = Pattern.compile("job_([0-9]+)|(s[0-9A-HJKMNP-TV-Z]{13})");
  private static final Pattern LOGIN = Pattern.compile("user-([0-9]{1,10})\\.slice");
  private static final Set<String> KUBERNETES_PARENTS = Set.of("", "..", "k8s.io", "kata_overhead");

  private Cgroups() {}

  public static CgroupPlacement parse(String content) {
    Map<String, PodGroup> pods = new LinkedHashMap<>();
    String job = null;
    ContainerGroup container = null;
    String unit = null;
    Long login = null;
    boolean named = false;
    boolean underKubelet = false;
    // Every line counts: on hybrid and Slurm hosts, some name only the daemon's service.
    for (List<String> path : paths(content)) {
      findPods(path, pods);
      job = job != null ? job : slurmJob(path);
      container = container != null ? container : container(path);
      unit = unit != null ? unit : unit(path);
      login = login != null ? login : login(path);
      named |= path.stream().anyMatch(segment -> !segment.equals(".."));
      underKubelet |= path.stream().anyMatch(segment -> segment.contains("kubepods"));
    }
    if (pods.isEmpty() && underKubelet) {
      // A pod in an unknown layout must not be taken for a host process or an unmanaged container.
      return CgroupPlacement.unknownPod(container);
    }
    return new CgroupPlacement(List.copyOf(pods.values()), job, container, unit, login, named);
  }

  /** The distinct paths as segments, systemd's hierarchies first. */
  private static Set<List<String>> paths(String content) {
    Set<List<String>> paths = new LinkedHashSet<>();
    content
        .lines()
        .map(line -> line.split(":", 3))
        .filter(
            fields ->
                fields.length == 3
                    && !fields[0].isEmpty()
                    && fields[0].chars().allMatch(Character::isDigit))
        .sorted(
            Comparator.comparing(
                fields -> !fields[1].isEmpty() && !fields[1].equals("name=systemd")))
        .map(fields -> fields[2])
        .distinct()
        // A runtime and a kubelet with different cgroup drivers give "pod.slice:runtime:id".
        .map(path -> path.replace(" (deleted)", "").replace(".slice:", ".slice/").replace(':', '-'))
        .forEach(
            path ->
                paths.add(
                    Arrays.stream(path.split("/", -1))
                        .filter(segment -> !segment.isEmpty())
                        .toList()));
    return paths;
  }

  private static void findPods(List<String> path, Map<String, PodGroup> pods) {
    for (int i = 0; i < path.size(); i++) {
      Matcher pod = POD.matcher(path.get(i));
      if (pod.matches()) {
        // Only a direct child is the pod's container: deeper ids belong to docker inside it.
        Matcher child = CONTAINER.matcher(i + 1 < path.size() ? path.get(i + 1) : "");
        String id =
            child.matches() && !String.valueOf(child.group(1)).endsWith("conmon")
                ? child.group(2)
                : null;
        var group = new PodGroup(pod.group(1).replace('_', '-'), id);
        pods.merge(
            group.uid(), group, (known, found) -> known.containerId() != null ? known : found);
      }
    }
  }

  private static @Nullable String slurmJob(List<String> path) {
    boolean underSlurm = false;
    for (String segment : path) {
      if (segment.startsWith("user@")) {
        // Below its own systemd instance a user can choose any name, and Slurm never runs there.
        return null;
      }
      Matcher job = JOB.matcher(segment);
      if (underSlurm && job.matches()) {
        return requireNonNullElse(job.group(1), segment);
      }
      underSlurm |= SLURM.matcher(segment).matches();
    }
    return null;
  }

  private static @Nullable ContainerGroup container(List<String> path) {
    for (int i = 0; i < path.size(); i++) {
      Matcher match = CONTAINER.matcher(path.get(i));
      if (match.matches()) {
        return new ContainerGroup(
            runtime(match.group(1), i == 0 ? "" : path.get(i - 1)), match.group(2));
      }
    }
    return null;
  }

  private static @Nullable String runtime(@Nullable String prefix, String parent) {
    String name = requireNonNullElse(prefix, parent);
    if (name.contains("docker") || name.equals("moby")) {
      return "docker";
    }
    if (name.contains("libpod")) {
      return "podman";
    }
    // Under cgroupfs, the parent of a bare id is its containerd namespace.
    return name.equals("nerdctl") || (prefix == null && !KUBERNETES_PARENTS.contains(parent))
        ? "containerd"
        : null;
  }

  /**
   * Takes the outermost unit, because a user chooses the names of those inside user@1000.service.
   */
  private static @Nullable String unit(List<String> path) {
    return path.stream()
        .filter(segment -> segment.endsWith(".service") || segment.endsWith(".scope"))
        .findFirst()
        .map(unit -> Text.printable(unit, 256))
        .orElse(null);
  }

  private static @Nullable Long login(List<String> path) {
    return path.stream()
        .takeWhile(segment -> !segment.endsWith(".service") && !segment.endsWith(".scope"))
        .map(LOGIN::matcher)
        .filter(Matcher::matches)
        .findFirst()
        .map(match -> Long.valueOf(match.group(1)))
        .orElse(null);
  }
}
