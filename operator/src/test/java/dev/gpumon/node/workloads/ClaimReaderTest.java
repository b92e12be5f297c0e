package dev.gpumon.node.workloads;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.node.StubApiServer;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.PodJson;
import dev.gpumon.testing.Scene;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ClaimReaderTest {
  @Test
  void anOlderVersionIsReadAndAnOddClaimCostsOnlyItself() throws Exception {
    String api = "/apis/resource.k8s.io/v1beta1/";
    Map<String, JsonNode> objects =
        Map.of(
            api + "namespaces/ml/resourceclaims/odd",
                Scene.yaml("{status: {allocation: {devices: {results: none}}}}"),
            api + "namespaces/ml/resourceclaims/vm",
                Scene.yaml(
                    "{metadata: {namespace: ml, name: vm}, spec: {devices: {requests: []}}, status:"
                        + " {allocation: {devices: {results: [{driver: gpu.nvidia.com, pool: p,"
                        + " device: d}]}}}}"),
            api + "resourceslices",
                StubApiServer.list(
                    "{spec: {driver: gpu.nvidia.com, pool: {name: p}, devices: [{name: d, basic:"
                        + " {attributes: {type: {string: vfio}, index: {int: 0},"
                        + " resource.kubernetes.io/pciBusID: {string: address}}}}]}}"));
    try (var server = new StubApiServer(request -> objects.get(request.path()))) {
      var reader = new ClaimReader(server.client, "node");

      assertThat(reader.read(List.of(podWithClaim("odd"), podWithClaim("vm"))).passthrough())
          .isEqualTo(Map.of("ml/vm/d", "address"));
      assertThat(reader.problem()).startsWith("cannot read resource claims");
    }
  }

  private static NodePod podWithClaim(String claim) {
    String pod =
        "{metadata: {namespace: ml, uid: %1$s}, spec: {resourceClaims: [{name: gpu,"
            + " resourceClaimName: %1$s}], containers: [{name: main, resources: {claims: [{name:"
            + " gpu}]}}]}}";
    return NodePod.of(ApiJson.bind(Scene.yaml(pod.formatted(claim)), PodJson.class));
  }
}
