package dev.gpumon.node.pods;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    List<Member> containers,
    @Nullable Instant started) {

  private static final Pattern SCHEDULER_ANNOTATION = Pattern.compile("(?i).*gpu.*");

  /**
   * Bounds what is kept of a pod's containers, labels, annotations and limits. No real pod has as
   * many, and one that is padded must not fill the heap.
   */
  private static final int MOST = 128;

  private static final int LONGEST_ANNOTATION = 8 << 10;

  /** All that {@link #of} reads. */
  public static final Fields FIELDS =
      Stream.of("initContainers", "containers", "ephemeralContainers")
          .map(
              list ->
                  Fields.of(
                          "name",
                          "resources/limits,claims",
                          "securityContext/privileged",
                          "restartPolicy",
                          "env/name,value,valueFrom")
                      .under(list)
                      .under("spec"))
          .reduce(
              Stream.of("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
                  .map(
                      list ->
                          Fields.of("name,containerID", "lastState/terminated/containerID")
                              .under(list)
                              .under("status"))
                  .reduce(
                      Fields.of(
                          "metadata/name,namespace,uid,labels,annotations",
                          "metadata/ownerReferences/kind,name,controller",
                          "spec/resourceClaims",
                          "status/phase,startTime,resourceClaimStatuses,extendedResourceClaimStatus"),
                      Fields::and),
              Fields::and);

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
   * @param runsFirst whether it ends before the next starts, as an init container does unless it is
   *     a sidecar
   */
  public record Member(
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

  /** Throws {@link IllegalArgumentException} for a limit that is no quantity. */
  public static NodePod of(JsonNode pod) {
    JsonNode meta = pod.path("metadata");
    List<Member> members = new ArrayList<>();
    pod.at("/spec/initContainers")
        .forEach(container -> members.add(member(container, Role.INIT, pod)));
    pod.at("/spec/containers")
        .forEach(container -> members.add(member(container, Role.ORDINARY, pod)));
    pod.at("/spec/ephemeralContainers")
        .forEach(container -> members.add(member(container, Role.EPHEMERAL, pod)));
    String uid = meta.path("uid").asText();
    String cgroupUid =
        Text.printable(
            meta.path("annotations").path("kubernetes.io/config.mirror").asText(uid), 64);
    Map<String, String> annotations =
        few(
            meta.path("annotations")
                .propertyStream()
                .filter(
                    entry ->
                        SCHEDULER_ANNOTATION.matcher(entry.getKey()).matches()
                            && entry.getValue().asText().length() <= LONGEST_ANNOTATION),
            MOST / 4);
    Map.Entry<String, String> workload = workload(meta);
    return new NodePod(
        uid,
        cgroupUid,
        meta.path("namespace").asText("default"),
        meta.path("name").asText(),
        few(meta.path("labels").propertyStream(), MOST),
        annotations,
        Text.printable(workload.getKey(), 63),
        Text.printable(workload.getValue(), 253),
        Set.of("Succeeded", "Failed").contains(pod.at("/status/phase").asText()),
        members.size() <= MOST
            ? List.copyOf(members)
            : members.stream()
                .sorted(Comparator.comparing(member -> member.ids().isEmpty()))
                .limit(MOST)
                .toList(),
        Kube.time(pod.at("/status/startTime")).orElse(null));
  }

  /** Those about GPUs are the last to go. */
  private static Map<String, String> few(Stream<Map.Entry<String, JsonNode>> entries, int most) {
    return entries
        .sorted(Comparator.comparing(entry -> !entry.getKey().contains("gpu")))
        .limit(most)
        .collect(
            Collectors.toUnmodifiableMap(Map.Entry::getKey, entry -> entry.getValue().asText()));
  }

  public List<Member> containers(Role role) {
    return containers.stream().filter(member -> member.role() == role).toList();
  }

  /**
   * Kind and name. A Deployment is known by the hash in its ReplicaSet's name, which needs no more
   * rights.
   */
  private static Map.Entry<String, String> workload(JsonNode meta) {
    JsonNode owner =
        meta.path("ownerReferences")
            .valueStream()
            .filter(reference -> reference.hasNonNull("kind") && reference.hasNonNull("name"))
            .min(Comparator.comparing(reference -> !reference.path("controller").asBoolean()))
            .orElse(null);
    if (owner == null || owner.path("kind").asText().equals("Node")) {
      return Map.entry("Pod", meta.path("name").asText());
    }
    String kind = owner.path("kind").asText();
    String name = owner.path("name").asText();
    String suffix = "-" + meta.at("/labels/pod-template-hash").asText();
    return kind.equals("ReplicaSet") && name.endsWith(suffix)
        ? Map.entry("Deployment", name.substring(0, name.length() - suffix.length()))
        : Map.entry(kind, name);
  }

  private static Member member(JsonNode container, Role role, JsonNode pod) {
    String name = container.path("name").asText();
    Map<String, Double> limits = new HashMap<>();
    few(container.at("/resources/limits").propertyStream(), MOST / 8)
        .forEach(
            (resource, text) -> {
              double amount = resource.contains("/") ? Kube.amount(text) : 0;
              if (amount > 0) {
                limits.put(resource, amount);
              }
            });
    return new Member(
        name,
        role,
        ids(name, pod.path("status")),
        container.at("/securityContext/privileged").asBoolean(),
        visibleDevices(container.path("env")),
        Map.copyOf(limits),
        claims(container, pod),
        role == Role.INIT && !container.path("restartPolicy").asText().equals("Always"));
  }

  private static Set<String> ids(String name, JsonNode status) {
    return Stream.of("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
        .flatMap(list -> status.path(list).valueStream())
        .filter(each -> name.equals(each.path("name").asText()))
        .flatMap(
            each ->
                Stream.of(each.path("containerID"), each.at("/lastState/terminated/containerID")))
        .filter(JsonNode::isTextual)
        .map(JsonNode::asText)
        .map(id -> id.substring(id.lastIndexOf('/') + 1))
        .collect(Collectors.toUnmodifiableSet());
  }

  /** The last entry wins, as in the kubelet. A value from a reference is taken to name devices. */
  private static VisibleDevices visibleDevices(JsonNode env) {
    return env.valueStream()
        .filter(variable -> VisibleDevices.VARIABLE.equals(variable.path("name").asText()))
        .map(
            variable ->
                variable.hasNonNull("valueFrom")
                    ? VisibleDevices.NAMES_DEVICES
                    : VisibleDevices.of(variable.path("value").asText("")))
        .reduce(VisibleDevices.UNSET, (earlier, later) -> later);
  }

  private static List<ClaimUse> claims(JsonNode container, JsonNode pod) {
    Map<String, String> objectNames = new HashMap<>();
    Stream.of("/spec/resourceClaims", "/status/resourceClaimStatuses")
        .flatMap(list -> pod.at(list).valueStream())
        .forEach(
            claim ->
                objectNames.put(
                    claim.path("name").asText(), claim.path("resourceClaimName").textValue()));
    List<ClaimUse> uses = new ArrayList<>();
    container
        .at("/resources/claims")
        .forEach(
            use ->
                uses.add(
                    new ClaimUse(
                        objectNames.get(use.path("name").asText()),
                        use.path("request").textValue(),
                        false)));
    // Where DRA serves an extended resource, the scheduler makes the claim and records it here.
    JsonNode generated = pod.at("/status/extendedResourceClaimStatus");
    generated
        .path("requestMappings")
        .valueStream()
        .filter(mapping -> container.path("name").equals(mapping.path("containerName")))
        .forEach(
            mapping ->
                uses.add(
                    new ClaimUse(
                        generated.path("resourceClaimName").textValue(),
                        mapping.path("requestName").textValue(),
                        true)));
    return uses.stream().limit(MOST / 4).toList();
  }
}
