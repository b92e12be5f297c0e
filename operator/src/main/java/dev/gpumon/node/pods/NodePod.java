package dev.gpumon.node.pods;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import dev.gpumon.verdict.PodOwner;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the agent keeps of a pod on its node, to work out grants and owners. Its size is bounded,
 * and it never holds a command line or an environment value.
 *
 * @param cgroupUid the UID in the pod's cgroup path. For a static pod it differs from the UID of
 *     the mirror pod.
 * @param annotations only those that GPU schedulers write
 * @param finished whether it has succeeded or failed, and so holds nothing
 */
public record NodePod(
    String uid,
    String cgroupUid,
    String namespace,
    String name,
    Map<String, String> labels,
    Map<String, String> annotations,
    String ownerKind,
    String ownerName,
    boolean finished,
    List<Container> containers,
    @Nullable Instant started) {

  private static final Pattern SCHEDULER_ANNOTATION = Pattern.compile("(?i).*gpu.*");

  // No real pod has this many, and a padded one must not fill the heap.
  private static final int MAX_LABELS = 128;
  private static final int MAX_ANNOTATIONS = 32;
  private static final int MAX_ANNOTATION_LENGTH = 8 << 10;

  /** The list of the pod's spec that a container is in. */
  public enum Role {
    INIT,
    ORDINARY,
    EPHEMERAL
  }

  /**
   * One container of the pod.
   *
   * @param ids its runtime ids, now and before its last restart
   * @param limits its extended resources with an amount above zero
   * @param runsFirst whether it ends before the next starts, as an init container does unless it is
   *     a sidecar
   */
  public record Container(
      String name,
      Role role,
      Set<String> ids,
      boolean privileged,
      VisibleDevices visibleDevices,
      Map<String, Double> limits,
      List<ClaimUse> claims,
      boolean runsFirst) {}

  /**
   * A container's use of a ResourceClaim.
   *
   * @param claim null while the pod's status does not name the claim made from a template
   * @param request null for all of the claim's requests
   * @param forLimit whether the scheduler made the claim to serve a resource limit
   */
  public record ClaimUse(@Nullable String claim, @Nullable String request, boolean forLimit) {}

  /** Throws {@link IllegalArgumentException} for a limit that is not a quantity. */
  public static NodePod of(PodJson pod) {
    Metadata metadata = pod.metadata();
    PodOwner owner = PodOwner.of(metadata);
    return new NodePod(
        metadata.uid(),
        cgroupUid(metadata.uid(), metadata.annotations()),
        metadata.namespace().isEmpty() ? "default" : metadata.namespace(),
        metadata.name(),
        truncate(metadata.labels().entrySet().stream(), MAX_LABELS),
        truncate(
            metadata.annotations().entrySet().stream().filter(NodePod::isSchedulerAnnotation),
            MAX_ANNOTATIONS),
        owner.kind(),
        owner.name(),
        Set.of("Succeeded", "Failed").contains(pod.status().phase()),
        new ContainerReader(pod).read(),
        pod.status().startTime());
  }

  public List<Container> containers(Role role) {
    return containers.stream().filter(container -> container.role() == role).toList();
  }

  public Stream<ClaimUse> claims() {
    return containers.stream().flatMap(container -> container.claims().stream());
  }

  static String cgroupUid(String uid, Map<String, String> annotations) {
    return Text.printable(annotations.getOrDefault("kubernetes.io/config.mirror", uid), 64);
  }

  private static boolean isSchedulerAnnotation(Map.Entry<String, String> annotation) {
    return SCHEDULER_ANNOTATION.matcher(annotation.getKey()).matches()
        && annotation.getValue().length() <= MAX_ANNOTATION_LENGTH;
  }

  /** Keeps at most {@code max} entries, and prefers those about GPUs. */
  static Map<String, String> truncate(Stream<Map.Entry<String, String>> entries, int max) {
    return entries
        .sorted(Comparator.comparing(entry -> !entry.getKey().contains("gpu")))
        .limit(max)
        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
  }
}
