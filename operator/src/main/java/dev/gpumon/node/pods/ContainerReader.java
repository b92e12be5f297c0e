package dev.gpumon.node.pods;

import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.Quantities;
import dev.gpumon.node.pods.NodePod.ClaimUse;
import dev.gpumon.node.pods.NodePod.Container;
import dev.gpumon.node.pods.NodePod.Role;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the containers of one {@link PodJson} into those of a {@link NodePod}. */
final class ContainerReader {
  // No real pod has this many, and a padded one must not fill the heap.
  private static final int MAX_CONTAINERS = 128;
  private static final int MAX_LIMITS = 16;
  private static final int MAX_CLAIMS = 32;

  private record Declared(PodJson.Container json, Role role) {}

  private final PodJson pod;
  private final Map<String, Set<String>> idsByContainer = new HashMap<>();

  /** The name of the ResourceClaim object, by the pod's own name for the claim. */
  private final Map<String, @Nullable String> claimObjects = new HashMap<>();

  ContainerReader(PodJson pod) {
    this.pod = pod;
    pod.status().allContainers().forEach(this::addIds);
    Stream.concat(
            pod.spec().resourceClaims().stream(), pod.status().resourceClaimStatuses().stream())
        .forEach(claim -> claimObjects.put(claim.name(), claim.resourceClaimName()));
  }

  private void addIds(PodStatus.Container status) {
    PodStatus.Terminated lastRun = status.lastState().terminated();
    for (String id : List.of(status.containerID(), lastRun == null ? "" : lastRun.containerID())) {
      if (!id.isEmpty()) {
        // The status puts the runtime in front, as in containerd://ID.
        idsByContainer
            .computeIfAbsent(status.name(), name -> new HashSet<>())
            .add(id.substring(id.lastIndexOf('/') + 1));
      }
    }
  }

  /** If there are too many, those that have started are kept first. */
  List<Container> read() {
    List<Declared> all = new ArrayList<>();
    pod.spec().initContainers().forEach(json -> all.add(new Declared(json, Role.INIT)));
    pod.spec().containers().forEach(json -> all.add(new Declared(json, Role.ORDINARY)));
    pod.spec().ephemeralContainers().forEach(json -> all.add(new Declared(json, Role.EPHEMERAL)));
    if (all.size() > MAX_CONTAINERS) {
      all.sort(Comparator.comparing(each -> !idsByContainer.containsKey(each.json().name())));
    }
    return all.stream()
        .limit(MAX_CONTAINERS)
        .map(each -> container(each.json(), each.role()))
        .toList();
  }

  private Container container(PodJson.Container json, Role role) {
    boolean sidecar = json.restartPolicy().equals("Always");
    return new Container(
        json.name(),
        role,
        Set.copyOf(idsByContainer.getOrDefault(json.name(), Set.of())),
        json.securityContext().privileged(),
        visibleDevices(json.env()),
        extendedLimits(json.resources().limits()),
        claims(json),
        role == Role.INIT && !sidecar);
  }

  /** The last entry wins, as in the kubelet. A value from a reference is taken to name devices. */
  private static VisibleDevices visibleDevices(List<PodJson.EnvVar> env) {
    return env.stream()
        .filter(variable -> variable.name().equals(VisibleDevices.VARIABLE))
        .map(
            variable ->
                variable.valueFrom() != null
                    ? VisibleDevices.NAMES_DEVICES
                    : VisibleDevices.of(variable.value()))
        .reduce(VisibleDevices.UNSET, (earlier, later) -> later);
  }

  private static Map<String, Double> extendedLimits(Map<String, String> limits) {
    Map<String, Double> amounts = new HashMap<>();
    NodePod.truncate(limits.entrySet().stream(), MAX_LIMITS)
        .forEach(
            (resource, quantity) -> {
              double amount = resource.contains("/") ? Quantities.amount(quantity) : 0;
              if (amount > 0) {
                amounts.put(resource, amount);
              }
            });
    return Map.copyOf(amounts);
  }

  private List<ClaimUse> claims(PodJson.Container json) {
    Stream<ClaimUse> declared =
        json.resources().claims().stream()
            .map(
                use ->
                    new ClaimUse(
                        claimObjects.get(use.name()), use.request(), /* forLimit= */ false));
    PodJson.GeneratedClaim generated = pod.status().extendedResourceClaimStatus();
    Stream<ClaimUse> forLimits =
        generated.requestMappings().stream()
            .filter(mapping -> mapping.containerName().equals(json.name()))
            .map(
                mapping ->
                    new ClaimUse(
                        generated.resourceClaimName(),
                        mapping.requestName(),
                        /* forLimit= */ true));
    return Stream.concat(declared, forLimits).limit(MAX_CLAIMS).toList();
  }
}
