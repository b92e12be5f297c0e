package dev.gpumon.node.grants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How much of an 80 GiB card a pod is charged for, with each way of sharing it. */
class SharesTest {
  private static final Gpu CARD =
      new Gpu(0, Scene.GPU0, 0, "", "nvidia", "A100", "1", 80L << 30, List.of(), Board.UNKNOWN);

  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene = new Scene(dir);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          shareID: s, consumedCapacity: {memory: 20Gi}             | Share 0.25 20480
          shareID: s, consumedCapacity: {memory: '0', shares: '1'} | Share 0.25 20480
          shareID: s, consumedCapacity: {memory: '0'}              | Share 0.5 40960
          adminAccess: false                                       | Exclusive 1.0 81920
          """)
  void twoClaimsOnOneCardAreEachChargedTheirShare(String result, String expected) {
    scene.object(
        "{kind: ResourceSlice, spec: {driver: gpu.nvidia.com, pool: {name: p}, devices: [{name:"
            + " gpu-0, attributes: {uuid: {string: $GPU0}}, capacity: {memory: {value: 80Gi},"
            + " shares: {value: '4'}}}]}}");
    for (String name : List.of("a", "b")) {
      scene
          .pod(
              name,
              "spec: {resourceClaims: [{name: gpu, resourceClaimName: "
                  + name
                  + "}], containers: [{name: main, resources: {claims: [{name: gpu}]}}]}")
          .object(
              "{kind: ResourceClaim, metadata: {namespace: ml, name: %s}, status: {allocation: {devices: {results: [{request: r, driver: gpu.nvidia.com, pool: p, device: gpu-0, %s}]}}}}"
                  .formatted(name, result));
    }
    assertThat(shares(Map.of())).containsExactly(expected, expected);
  }

  @ParameterizedTest
  @CsvSource({"8192, 8000", "81920, 800", "0, 800"})
  void volcanosUnitIsTheCardsMemoryOverItsIds(int ids, int mebibytes) {
    scene.pod(
        "a",
        "{metadata: {annotations: {volcano.sh/vgpu-ids-new: '$GPU0,NVIDIA,800,0:'}}, spec:"
            + " {containers: [{name: main, resources: {limits: {volcano.sh/vgpu-number: 1,"
            + " volcano.sh/vgpu-memory: 800}}}]}}");
    assertThat(shares(Map.of(Scene.GPU0, ids)))
        .singleElement()
        .asString()
        .endsWith(" " + mebibytes);
  }

  @Test
  void eachInstanceThatAClaimHasMadeOnDemandIsCharged() {
    String device =
        "{name: gpu-0-mig-1g10gb-19-%d, attributes: {parentUUID: {string: $GPU0}}, capacity:"
            + " {memory: {value: 10Gi}}}";
    String result = "{request: r, driver: gpu.nvidia.com, pool: p, device: gpu-0-mig-1g10gb-19-%d}";
    scene
        .object(
            "{kind: ResourceSlice, spec: {driver: gpu.nvidia.com, pool: {name: p}, devices: ["
                + device.formatted(0)
                + ", "
                + device.formatted(1)
                + "]}}")
        .pod(
            "a",
            "spec: {resourceClaims: [{name: gpu, resourceClaimName: a}], containers: [{name: main,"
                + " resources: {claims: [{name: gpu}]}}]}")
        .object(
            "{kind: ResourceClaim, metadata: {namespace: ml, name: a}, status: {allocation:"
                + " {devices: {results: ["
                + result.formatted(0)
                + ", "
                + result.formatted(1)
                + "]}}}}");
    assertThat(shares(Map.of())).hasSize(2).allMatch(share -> share.endsWith(" 10240"));
  }

  @Test
  void kaiChargesTheRequestAndNotTheCap() {
    scene
        .pod(
            "a",
            "{metadata: {labels: {runai-gpu-group: g}, annotations:"
                + " {nvidia.com/container.main.gpu-memory.request: 8Gi,"
                + " nvidia.com/container.main.gpu-memory.limit: 16Gi}}, spec: {containers: [{name:"
                + " main}]}}")
        .pod(
            "holder",
            "{metadata: {namespace: runai-reservation, labels: {runai-gpu-group: g}}, spec:"
                + " {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}")
        .assign("runai-reservation/holder", "main", "nvidia.com/gpu", Scene.GPU0);
    assertThat(shares(Map.of())).containsExactly("Share 0.1 8192", "None 0.0 0");
  }

  /** Each as its mode, fraction and MiB. */
  private List<String> shares(Map<String, Integer> memoryUnits) {
    Map<String, Object> files = scene.files();
    GrantInputs saved =
        SavedWorkloads.read((Path) files.get("--pods"), (Path) files.get("--pod-resources"))
            .current();
    var kubelet =
        new Assignments(
            true, saved.kubelet().byContainer(), saved.kubelet().offered(), memoryUnits);
    var grants =
        new Grants(
            new GrantInputs(saved.pods(), kubelet, saved.claims()),
            List.of(CARD),
            Set.of(),
            Set.of());
    return saved.pods().stream()
        .flatMap(pod -> grants.factsOf(pod).containers().stream())
        .flatMap(container -> container.grant().shares().stream())
        .map(
            share -> share.mode().id() + " " + share.fraction() + " " + (share.memoryBytes() >> 20))
        .toList();
  }
}
