package dev.gpumon.node.grants;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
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

  @Test
  void awsReplicasAreChargedByTheIdsHeldAndNameTheirCard() {
    String resource = "k8s.amazonaws.com/vgpu";
    scene
        .container("one", "resources: {limits: {" + resource + ": 1}}")
        .assign("one", "main", resource, Scene.GPU0 + "-0")
        .container("three", "resources: {limits: {" + resource + ": 3}}")
        .assign("three", "main", resource, Scene.GPU0 + "-1", Scene.GPU0 + "-2", Scene.GPU0 + "-3")
        .assign(
            "rest",
            "main",
            resource,
            IntStream.range(4, 10).mapToObj(id -> Scene.GPU0 + "-" + id).toArray(String[]::new))
        .pod(
            "mps",
            "{metadata: {namespace: kube-system, ownerReferences: [{kind: DaemonSet, name:"
                + " aws-virtual-gpu-device-plugin-daemonset}]}, spec: {containers: [{name: mps}]}}")
        .process(0, Scene.cgroup("one", "main"))
        .process(0, Scene.cgroup("mps", "mps"))
        .process(1, Scene.cgroup("three", "main"));

    assertThat(shares(Map.of())).containsExactly("Share 0.1 8192", "Share 0.3 24576");
    assertThat(scene.scan().verdicts())
        .containsExactlyInAnyOrder(
            "allowed Granted", "exempt SystemComponent", "illegal WrongDevice");
  }

  @ParameterizedTest
  @CsvSource({"nvidia.com/gpu", "example.com/slots"})
  void idsThatMayOnlyCountSlotsAccuseNobody(String resource) {
    scene
        .spec("{illegalProcesses: {extraGpuResources: [example.com/slots]}}")
        .container("a", "resources: {limits: {" + resource + ": 1}}")
        .assign("a", "main", resource, Scene.GPU0 + "-3")
        .process(1, Scene.cgroup("a", "main"));

    assertThat(scene.scan().verdicts()).containsExactly("allowed DeviceUnverified");
  }

  /** A number is a limit of nvidia.com/gpu, and s marks a sidecar. The card has four replicas. */
  @ParameterizedTest
  @CsvSource({
    "1, 0, '', 1",
    "2, 1, '', 2",
    "1, 1, '', 0",
    "1s 2, 1, '', 3",
    "2 1s, 1, '', 0",
    "2, 0, $GPU0::0, 0.5",
    "1, 0, $GPU0-0, 0"
  })
  void theSchedulerKeepsWhatTheLargestInitContainerAsksFor(
      String init, int ordinary, String sampleId, double cards) {
    String limit = "{name: c%d, restartPolicy: '%s', resources: {limits: {nvidia.com/gpu: %s}}}";
    List<String> containers = new ArrayList<>();
    for (String each : init.split(" ", -1)) {
      containers.add(
          limit.formatted(containers.size(), each.endsWith("s") ? "Always" : "", each.charAt(0)));
    }
    scene.pod(
        "a",
        "spec: {initContainers: "
            + containers
            + ", containers: ["
            + limit.formatted(9, "", ordinary)
            + "]}");
    GrantInputs saved = saved();
    var kubelet =
        new Assignments(
            true,
            Map.of(),
            IntStream.range(0, 4).mapToObj(id -> Scene.GPU0 + "::" + id).collect(toSet()),
            Map.of(),
            sampleId.isEmpty()
                ? Map.of()
                : Map.of("nvidia.com/gpu", sampleId.replace("$GPU0", Scene.GPU0)));

    assertThat(grants(saved, kubelet).reservedCards(saved.pods().get(0))).isEqualTo(cards);
  }

  private GrantInputs saved() {
    Map<String, Object> files = scene.files();
    return SavedWorkloads.read((Path) files.get("--pods"), (Path) files.get("--pod-resources"))
        .current();
  }

  private static Grants grants(GrantInputs saved, Assignments kubelet) {
    return new Grants(
        new GrantInputs(saved.pods(), kubelet, saved.claims()), List.of(CARD), Set.of(), Set.of());
  }

  /** Each as its mode, fraction and MiB. */
  private List<String> shares(Map<String, Integer> memoryUnits) {
    GrantInputs saved = saved();
    var kubelet =
        new Assignments(
            true, saved.kubelet().byContainer(), saved.kubelet().offered(), memoryUnits, Map.of());
    Grants grants = grants(saved, kubelet);
    return saved.pods().stream()
        .flatMap(pod -> grants.factsOf(pod).containers().stream())
        .flatMap(container -> container.grant().shares().stream())
        .map(
            share -> share.mode().id() + " " + share.fraction() + " " + (share.memoryBytes() >> 20))
        .toList();
  }
}
