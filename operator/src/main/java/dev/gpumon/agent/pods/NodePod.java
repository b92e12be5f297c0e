package dev.gpumon.agent.pods;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.support.Text;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.ResourceClaim;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.SecurityContext;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The little that the agent keeps of a pod. No command line or environment value gets in here.
 *
 * @param cgroupUid the UID in its cgroup path, which for a static pod is not its mirror's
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
    String workloadKind,
    String workloadName,
    boolean finished,
    List<Member> containers) {

  private static final Pattern SCHEDULER_ANNOTATION = Pattern.compile("(?i).*gpu.*");

  public enum Role {
    INIT,
    ORDINARY,
    EPHEMERAL
  }

  /**
   * A container.
   *
   * @param ids its runtime ids, now and before its last restart
   * @param limits its extended resources with an amount above zero
   */
  public record Member(
      String name,
      Role role,
      Set<String> ids,
      boolean privileged,
      VisibleDevices visibleDevices,
      Map<String, Double> limits,
      List<ClaimUse> claims) {}

  /**
   * A container's use of a ResourceClaim.
   *
   * @param claim null while the pod's status does not name the claim made from a template
   * @param request null for all of the claim's requests
   * @param forLimit whether the scheduler made the claim to serve a resource limit
   */
  public record ClaimUse(@Nullable String claim, @Nullable String request, boolean forLimit) {}

  public static NodePod of(Pod pod) {
    ObjectMeta meta = pod.getMetadata();
    PodSpec spec = pod.getSpec();
    PodStatus status = requireNonNullElse(pod.getStatus(), new PodStatus());
    List<Member> members = new ArrayList<>();
    spec.getInitContainers()
        .forEach(container -> members.add(member(container, Role.INIT, spec, status)));
    spec.getContainers()
        .forEach(container -> members.add(member(container, Role.ORDINARY, spec, status)));
    spec.getEphemeralContainers()
        .forEach(
            debug -> {
              var container = new Container();
              container.setName(debug.getName());
              container.setEnv(debug.getEnv());
              container.setSecurityContext(debug.getSecurityContext());
              members.add(member(container, Role.EPHEMERAL, spec, status));
            });
    Map<String, String> annotations = new HashMap<>(meta.getAnnotations());
    annotations.keySet().removeIf(SCHEDULER_ANNOTATION.asMatchPredicate().negate());
    String mirror = meta.getAnnotations().get("kubernetes.io/config.mirror");
    Map.Entry<String, String> workload = workload(meta);
    return new NodePod(
        meta.getUid(),
        requireNonNullElse(mirror, meta.getUid()),
        requireNonNullElse(meta.getNamespace(), "default"),
        meta.getName(),
        Map.copyOf(meta.getLabels()),
        Map.copyOf(annotations),
        Text.printable(workload.getKey(), 63),
        Text.printable(workload.getValue(), 253),
        "Succeeded".equals(status.getPhase()) || "Failed".equals(status.getPhase()),
        List.copyOf(members));
  }

  public List<Member> containers(Role role) {
    return containers.stream().filter(member -> member.role() == role).toList();
  }

  /**
   * Kind and name. A Deployment is known by the hash in its ReplicaSet's name, which needs no more
   * rights.
   */
  private static Map.Entry<String, String> workload(ObjectMeta meta) {
    OwnerReference owner =
        meta.getOwnerReferences().stream()
            .filter(reference -> reference.getKind() != null && reference.getName() != null)
            .min(
                Comparator.comparing(reference -> !Objects.equals(reference.getController(), true)))
            .orElse(null);
    if (owner == null || owner.getKind().equals("Node")) {
      return Map.entry("Pod", meta.getName());
    }
    String suffix = "-" + meta.getLabels().get("pod-template-hash");
    return owner.getKind().equals("ReplicaSet") && owner.getName().endsWith(suffix)
        ? Map.entry(
            "Deployment", owner.getName().substring(0, owner.getName().length() - suffix.length()))
        : Map.entry(owner.getKind(), owner.getName());
  }

  private static Member member(Container container, Role role, PodSpec spec, PodStatus status) {
    SecurityContext security = container.getSecurityContext();
    ResourceRequirements resources =
        requireNonNullElse(container.getResources(), new ResourceRequirements());
    Map<String, Double> limits = new HashMap<>();
    resources
        .getLimits()
        .forEach(
            (resource, amount) -> {
              if (resource.contains("/") && amount.getNumericalAmount().signum() > 0) {
                limits.put(resource, amount.getNumericalAmount().doubleValue());
              }
            });
    return new Member(
        container.getName(),
        role,
        ids(container.getName(), status),
        security != null && Objects.equals(security.getPrivileged(), true),
        visibleDevices(container.getEnv()),
        Map.copyOf(limits),
        claims(container.getName(), resources.getClaims(), spec, status));
  }

  private static Set<String> ids(String name, PodStatus status) {
    return Stream.of(
            status.getInitContainerStatuses(),
            status.getContainerStatuses(),
            status.getEphemeralContainerStatuses())
        .flatMap(List::stream)
        .filter(each -> name.equals(each.getName()))
        .flatMap(
            each ->
                Stream.of(
                    each.getContainerID(),
                    each.getLastState() == null || each.getLastState().getTerminated() == null
                        ? null
                        : each.getLastState().getTerminated().getContainerID()))
        .filter(Objects::nonNull)
        .map(id -> id.substring(id.lastIndexOf('/') + 1))
        .collect(Collectors.toUnmodifiableSet());
  }

  /** The last entry wins, as in the kubelet. A value from a reference is taken to name devices. */
  private static VisibleDevices visibleDevices(List<EnvVar> env) {
    return env.stream()
        .filter(variable -> VisibleDevices.VARIABLE.equals(variable.getName()))
        .map(
            variable ->
                variable.getValueFrom() != null
                    ? VisibleDevices.NAMES_DEVICES
                    : VisibleDevices.of(requireNonNullElse(variable.getValue(), "")))
        .reduce(VisibleDevices.UNSET, (earlier, later) -> later);
  }

  private static List<ClaimUse> claims(
      String container, List<ResourceClaim> written, PodSpec spec, PodStatus status) {
    Map<String, String> objectNames = new HashMap<>();
    spec.getResourceClaims()
        .forEach(claim -> objectNames.put(claim.getName(), claim.getResourceClaimName()));
    status
        .getResourceClaimStatuses()
        .forEach(claim -> objectNames.put(claim.getName(), claim.getResourceClaimName()));
    List<ClaimUse> uses = new ArrayList<>();
    written.forEach(
        use -> uses.add(new ClaimUse(objectNames.get(use.getName()), use.getRequest(), false)));
    // Where DRA serves an extended resource, the scheduler makes the claim and records it here.
    var generated = status.getExtendedResourceClaimStatus();
    if (generated != null) {
      generated.getRequestMappings().stream()
          .filter(mapping -> container.equals(mapping.getContainerName()))
          .forEach(
              mapping ->
                  uses.add(
                      new ClaimUse(
                          generated.getResourceClaimName(), mapping.getRequestName(), true)));
    }
    return List.copyOf(uses);
  }
}
