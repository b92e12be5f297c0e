package dev.gpumon.node.workloads;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.node.grants.Claims;
import dev.gpumon.node.grants.ResourceClaimJson;
import dev.gpumon.node.grants.ResourceSliceJson;
import dev.gpumon.node.pods.NodePod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the ResourceClaims of this node's pods and the node's ResourceSlices, for {@link
 * LiveWorkloads}. It makes no request while no pod has a claim.
 */
final class ClaimReader {
  private static final List<String> VERSIONS = List.of("v1", "v1beta2", "v1beta1");

  /**
   * The key has the pod, because an allocation cannot change while a pod uses it, but a claim's
   * name can be used again.
   */
  private record Use(String podUid, String namespace, String claim) {}

  private record SliceList(List<ResourceSliceJson> items) {}

  private final KubernetesClient client;
  private final String node;
  private final Map<Use, ResourceClaimJson> allocated = new HashMap<>();
  private List<ResourceSliceJson> slices = List.of();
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
    Set<Use> uses = uses(pods);
    allocated.keySet().retainAll(uses);
    uses.removeAll(allocated.keySet());
    // A new claim may have created a MIG device, which the old slices do not have.
    slicesStale |= !uses.isEmpty();
    problem = null;
    try {
      uses.forEach(this::readClaim);
      if (slicesStale) {
        slices =
            get("resourceslices?fieldSelector=spec.nodeName%3D" + node, SliceList.class)
                .map(SliceList::items)
                .orElse(List.of());
        slicesStale = false;
      }
    } catch (KubernetesClientException | IllegalArgumentException e) {
      slices = List.of();
      fail(e);
    }
    return Claims.of(allocated.values(), slices);
  }

  private static Set<Use> uses(List<NodePod> pods) {
    Set<Use> uses = new HashSet<>();
    for (NodePod pod : pods) {
      if (!pod.finished()) {
        pod.claims()
            .flatMap(use -> Stream.ofNullable(use.claim()))
            .forEach(claim -> uses.add(new Use(pod.uid(), pod.namespace(), claim)));
      }
    }
    return uses;
  }

  private void readClaim(Use use) {
    try {
      get(
              "namespaces/" + use.namespace() + "/resourceclaims/" + use.claim(),
              ResourceClaimJson.class)
          .filter(ResourceClaimJson::isAllocated)
          .ifPresent(claim -> allocated.put(use, claim));
    } catch (IllegalArgumentException e) {
      // A claim that does not bind must not keep the others from being read.
      fail(e);
    }
  }

  private void fail(RuntimeException error) {
    problem = "cannot read resource claims: " + Text.cause(error);
  }

  private <T> Optional<T> get(String path, Class<T> type) {
    for (String version : VERSIONS) {
      Optional<T> found =
          ApiStream.get(client, "/apis/resource.k8s.io/" + version + "/" + path, type);
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }
}
