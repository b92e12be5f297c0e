package dev.gpumon.node.workloads;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.node.grants.Claims;
import dev.gpumon.node.pods.NodePod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the claims of this node's pods, and its ResourceSlices. It makes no call while no pod has a
 * claim.
 */
final class ClaimReader {
  private static final List<String> VERSIONS = List.of("v1", "v1beta2", "v1beta1");

  /** An allocation cannot change while a pod uses it, but the claim's name can be used again. */
  private record Use(String podUid, String namespace, String claim) {}

  private final KubernetesClient client;
  private final String node;
  private final Map<Use, JsonNode> allocated = new HashMap<>();
  private List<JsonNode> slices = List.of();
  private boolean slicesStale;
  private @Nullable String problem;

  ClaimReader(KubernetesClient client, String node) {
    this.client = client;
    this.node = node;
  }

  @Nullable String problem() {
    return problem;
  }

  Claims read(List<NodePod> pods) {
    Set<Use> uses = new HashSet<>();
    pods.stream()
        .filter(pod -> !pod.finished())
        .forEach(
            pod ->
                pod.containers().stream()
                    .flatMap(container -> container.claims().stream())
                    .flatMap(use -> Stream.ofNullable(use.claim()))
                    .forEach(claim -> uses.add(new Use(pod.uid(), pod.namespace(), claim))));
    allocated.keySet().retainAll(uses);
    uses.removeAll(allocated.keySet());
    // A new claim may have made a MIG device, so old slices must not be read against it.
    slicesStale |= !uses.isEmpty();
    problem = null;
    try {
      for (Use use : uses) {
        get("namespaces/" + use.namespace() + "/resourceclaims/" + use.claim())
            .filter(claim -> claim.at("/status/allocation").isObject())
            .ifPresent(claim -> allocated.put(use, claim));
      }
      if (slicesStale) {
        slices =
            get("resourceslices?fieldSelector=spec.nodeName%3D" + node).stream()
                .flatMap(list -> list.path("items").valueStream())
                .toList();
        slicesStale = false;
      }
    } catch (KubernetesClientException e) {
      slices = List.of();
      problem = "cannot read resource claims: " + Text.cause(e);
    }
    return Claims.of(Stream.concat(allocated.values().stream(), slices.stream()).toList());
  }

  private Optional<JsonNode> get(String path) {
    return VERSIONS.stream()
        .map(version -> client.raw("/apis/resource.k8s.io/" + version + "/" + path))
        .filter(Objects::nonNull)
        .findFirst()
        .map(
            body ->
                Claims.FIELDS
                    .and(Claims.FIELDS.under("items"))
                    .from(Kube.SERIALIZATION.unmarshal(body, JsonNode.class)));
  }
}
