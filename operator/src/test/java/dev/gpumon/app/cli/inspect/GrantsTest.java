package dev.gpumon.app.cli.inspect;

import static dev.gpumon.testing.Scene.cgroup;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each way of being given a GPU. Pod a's container runs on GPU 0 and on GPU 1. */
class GrantsTest {
  private static final String RESERVATION =
      "{metadata: {namespace: %s, labels: {runai-gpu-group: g}}, spec: {containers: [{name: main,"
          + " resources: {limits: {nvidia.com/gpu: 1}}}]}}";
  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene = new Scene(dir).process(0, cgroup("a", "main")).process(1, cgroup("a", "main"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          nvidia.com/gpu        | 1 | $GPU0          | Granted WrongDevice
          nvidia.com/gpu        | 2 | $GPU0 $GPU1    | Granted Granted
          nvidia.com/gpu        | 0 |                | NoGpuLimit NoGpuLimit
          nvidia.com/gpu.shared | 1 | $GPU1::3       | WrongDevice Granted
          nvidia.com/gpu        | 1 | nvidia0        | WrongDevice Granted
          nvidia.com/gpu        | 1 | nvidia1/vgpu2  | Granted WrongDevice
          nvidia.com/gpu        | 1 | token-7        | DeviceUnverified DeviceUnverified
          nvidia.com/gpu        | 2 | $GPU0 token-7  | Granted DeviceUnverified
          nvidia.com/a100       | 1 | $GPU0          | Granted WrongDevice
          nvidia.com/a100       | 1 |                | GrantsUnavailable GrantsUnavailable
          nvidia.com/hostdev    | 1 | 0000:3b:00.2   | NoGpuLimit NoGpuLimit
          example.com/gpu       | 1 | $GPU0          | Granted WrongDevice
          example.com/fpga      | 1 | $GPU0          | NoGpuLimit NoGpuLimit
          """)
  void aLimitGrantsTheDevicesThatTheKubeletNames(
      String resource, int amount, String ids, String expected) {
    scene
        .spec("{illegalProcesses: {extraGpuResources: [example.com/gpu]}}")
        .container("a", "resources: {limits: {" + resource + ": " + amount + "}}");
    if (ids != null) {
      scene.assign("a", "main", resource, ids.split(" "));
    }
    assertReasons(expected);
  }

  @Test
  void aMigGrantCoversOneInstance() {
    scene
        .container("a", "resources: {limits: {nvidia.com/mig-1g.10gb: 1}}")
        .assign("a", "main", "nvidia.com/mig-1g.10gb", "nvidia0/gi3");
    Stream.of(3, 4)
        .forEach(
            instance ->
                scene.process(
                    1,
                    cgroup("a", "main"),
                    1,
                    "",
                    "<gpu_instance_id>" + instance + "</gpu_instance_id>"));
    assertReasons("WrongDevice Granted Granted WrongDevice");
  }

  /** The kubelet's ids name GPU 0 throughout, and must count for nothing. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          nvidia.com/gpu                 | hami.io/vgpu-devices-allocated: ";$GPU1,NVIDIA,3000,30:;"  | WrongDevice Granted
          nvidia.com/gpu                 | hami.io/vgpu-devices-allocated: ";;$GPU1,NVIDIA,3000,0:;"  | WrongDevice Granted
          nvidia.com/gpumem              | hami.io/vgpu-devices-allocated: garbled                    | DeviceUnverified DeviceUnverified
          example.com/fpga               | hami.io/vgpu-devices-allocated: ";$GPU1,NVIDIA,3000,30:;"  | NoGpuLimit NoGpuLimit
          volcano.sh/vgpu-number         | volcano.sh/vgpu-ids-new: ";$GPU1,NVIDIA,1024,0:"           | WrongDevice Granted
          volcano.sh/vgpu-number         | volcano.sh/vgpu-ids-new: "$GPU1,NVIDIA,900,0:"             | WrongDevice Granted
          nvidia.com/gpu                 | hami.io/vgpu-devices-allocated: ",,0,0:;$GPU1,NVIDIA,9,0:;" | WrongDevice Granted
          volcano.sh/gpu-memory          | volcano.sh/gpu-index: "1"                                  | WrongDevice Granted
          volcano.sh/gpu-number          | volcano.sh/gpu-index: "0,1"                                | Granted Granted
          example.com/fpga               | volcano.sh/gpu-index: "1"                                  | NoGpuLimit NoGpuLimit
          aliyun.com/gpu-mem             | ALIYUN_COM_GPU_MEM_IDX: "1"                                | WrongDevice Granted
          aliyun.com/gpu-core.percentage | scheduler.framework.gpushare.allocation: '{"1":{"1":4}}'   | WrongDevice Granted
          aliyun.com/gpu-mem             | scheduler.framework.gpushare.allocation: '{'               | DeviceUnverified DeviceUnverified
          """)
  void whereASchedulerPicksTheCardItsAnnotationNamesIt(
      String resource, String annotation, String expected) {
    scene
        .minorsMatchIndexes()
        .pod(
            "a",
            "{metadata: {annotations: {%s}}, spec: {initContainers: [{name: init}], containers: [{name: log}, {name: main, resources: {limits: {%s: 1}}}]}}"
                .formatted(annotation, resource))
        .assign(
            "a", "main", resource, Scene.GPU0 + (resource.equals("nvidia.com/gpu") ? "-4" : ""));
    assertReasons(expected);
  }

  @Test
  void aCopiedHamiAnnotationGivesWayToARealDeviceFromNvidiasPlugin() {
    scene
        .pod(
            "a",
            "{metadata: {annotations: {hami.io/vgpu-devices-allocated: '$GPU1,NVIDIA,3000,30:;'}},"
                + " spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}")
        .assign("a", "main", "nvidia.com/gpu", Scene.GPU0);
    assertReasons("Granted WrongDevice");
    assertThat(scene.scanWithout("--pod-resources").field("reason"))
        .containsExactly("DeviceUnverified", "Granted");
  }

  @Test
  void aBareCardNumberAccusesNobodyWhereIndexAndMinorNumberDiffer() {
    scene.pod(
        "a",
        "{metadata: {annotations: {ALIYUN_COM_GPU_MEM_IDX: '0'}}, spec: {containers: [{name: main,"
            + " resources: {limits: {aliyun.com/gpu-mem: 4}}}]}}");
    assertReasons("DeviceUnverified Granted");
  }

  @ParameterizedTest
  @CsvSource({
    "kai-resource-reservation, WrongDevice Granted",
    "gpu-holds, WrongDevice Granted",
    "ml, NoGpuLimit NoGpuLimit"
  })
  void aKaiFractionCountsOnlyBesideItsReservationPod(String namespace, String expected) {
    scene
        .spec("{illegalProcesses: {reservationNamespaces: [gpu-holds]}}")
        .pod(
            "a",
            "{metadata: {labels: {runai-gpu-group: g}, annotations: {gpu-fraction: '0.5'}}, spec:"
                + " {containers: [{name: main}]}}")
        .pod("holder", RESERVATION.formatted(namespace))
        .assign(namespace + "/holder", "main", "nvidia.com/gpu", Scene.GPU1);
    assertReasons(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "gpu.nvidia.com, first, Granted WrongDevice",
    "gpu.nvidia.com, unpublished, DeviceUnverified DeviceUnverified",
    "compute-domain.nvidia.com, first, NoGpuLimit NoGpuLimit"
  })
  void aClaimGrantsTheDevicesOfTheContainersRequest(String driver, String device, String expected) {
    claimant()
        .object(
            "{kind: ResourceClaim, metadata: {namespace: ml, name: c}, status: {allocation: {devices: {results: [{request: mine/big, driver: %1$s, pool: p, device: %2$s}, {request: other, driver: %1$s, pool: p, device: second}]}}}}"
                .formatted(driver, device))
        .object(
            "{kind: ResourceSlice, spec: {driver: %s, pool: {name: p}, devices: [{name: first, attributes: {uuid: {string: $GPU0}}}, {name: second, attributes: {uuid: {string: $GPU1}}}]}}"
                .formatted(driver));
    assertReasons(expected);
  }

  @Test
  void aClaimThatCannotBeReadIsUnknownUnlessTheKubeletKnowsIt() {
    claimant().minorsMatchIndexes();
    assertReasons("GrantsUnavailable GrantsUnavailable");
    scene.kubelet(
        "a",
        "main",
        "dynamicResources: [{claimResources: [{driverName: gpu.nvidia.com, poolName: p, deviceName:"
            + " gpu-1}]}]");
    assertReasons("WrongDevice Granted");
  }

  /**
   * An init container asks too. The first row is HAMi 2.10's, the second 2.9's and the third 2.8's.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          $GPU0,NVIDIA,900,0:;$GPU1,NVIDIA,900,0:;                     | WrongDevice Granted
          $GPU0,NVIDIA,900,0:;$GPU1,NVIDIA,900,0:;;                    | WrongDevice Granted
          $GPU1,NVIDIA,900,0:;;                                        | WrongDevice Granted
          $GPU0,NVIDIA,900,0:;$GPU1,NVIDIA,900,0:;$GPU1,NVIDIA,900,0:; | DeviceUnverified DeviceUnverified
          """)
  void slotsArePairedWithTheContainersThatAsk(String slots, String expected) {
    scene.pod(
        "a",
        "{metadata: {annotations: {hami.io/vgpu-devices-allocated: '%s'}}, spec: {initContainers: [{name: prep, %2$s}], containers: [{name: main, %2$s}, {name: proxy}]}}"
            .formatted(slots, "resources: {limits: {nvidia.com/gpumem: 900}}"));
    assertReasons(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "main.gpu-memory.request, 8Gi, runai-reservation, WrongDevice Granted",
    "main.gpu-memory.limit, 8Gi, runai-reservation, WrongDevice Granted",
    "main.gpu-memory.request, 0, runai-reservation, NoGpuLimit NoGpuLimit",
    "main.gpu-memory.request, lots, runai-reservation, NoGpuLimit NoGpuLimit",
    "log.gpu-memory.request, 8Gi, runai-reservation, NoGpuLimit SiblingContainer",
    "main.gpu-memory.request, 8Gi, ml, NoGpuLimit NoGpuLimit"
  })
  void kaisRequestGoesToTheContainerThatItNames(
      String key, String amount, String namespace, String expected) {
    scene
        .pod(
            "a",
            "{metadata: {labels: {runai-gpu-group: g}, annotations: {nvidia.com/container.%s: '%s'}}, spec: {containers: [{name: log}, {name: main}]}}"
                .formatted(key, amount))
        .pod("holder", RESERVATION.formatted(namespace))
        .assign(namespace + "/holder", "main", "nvidia.com/gpu", Scene.GPU1);
    assertReasons(expected);
  }

  @Test
  void aMigInstanceThatIsMadeOnDemandIsTiedToItsCard() {
    claimant()
        .object(
            "{kind: ResourceClaim, metadata: {namespace: ml, name: c}, status: {allocation:"
                + " {devices: {results: [{request: mine, driver: gpu.nvidia.com, pool: p, device:"
                + " gpu-0-mig-1g5gb-19-0}]}}}}")
        .object(
            "{kind: ResourceSlice, spec: {driver: gpu.nvidia.com, pool: {name: p}, devices: [{name:"
                + " gpu-0-mig-1g5gb-19-0, attributes: {type: {string: mig}, parentUUID: {string:"
                + " $GPU0}}}]}}");
    assertThat(scene.scan().verdicts())
        .containsExactly("allowed DeviceUnverified", "illegal WrongDevice");
  }

  private Scene claimant() {
    return scene.pod(
        "a",
        "spec: {resourceClaims: [{name: gpu, resourceClaimName: c}], containers: [{name: main,"
            + " resources: {claims: [{name: gpu, request: mine}]}}]}");
  }

  private void assertReasons(String expected) {
    assertThat(String.join(" ", scene.scan().field("reason"))).isEqualTo(expected);
  }
}
