package dev.gpumon.app.cli.inspect;

import static dev.gpumon.testing.Scene.cgroup;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Rules that hold for any mix of grants, through the whole of scan. */
class VerdictPropertiesTest {
  private static final List<String> RESOURCES =
      List.of(
          "cpu",
          "nvidia.com/gpu",
          "nvidia.com/gpu.shared",
          "nvidia.com/a100",
          "nvidia.com/gpumem",
          "aliyun.com/gpu-mem",
          "amd.com/gpu");
  private static final List<String> IDS = List.of("$GPU0", "$GPU1", "$GPU1::2", "nvidia0", "token");
  private static final List<String> ANNOTATIONS =
      List.of(
          "",
          "gpu-fraction: '0.5'",
          "ALIYUN_COM_GPU_MEM_IDX: '1'",
          "hami.io/vgpu-devices-allocated: '$GPU0,NVIDIA,1,1:;;'");

  @Property(seed = "5", tries = 120)
  void takingAnInputAwayNeverMakesAProcessIllegal(@ForAll Random random) throws IOException {
    Path dir = Files.createTempDirectory("scene");
    try {
      Scene scene = scene(dir, random);
      List<String> whole = scene.scan().field("verdict");
      assertThat(whole).hasSize(8);
      List<CommandRun> lesser =
          new ArrayList<>(
              List.of(
                  scene.scanWithout("--pods"),
                  scene.scanWithout("--pod-resources"),
                  scene.scanWithout("--pods", "--pod-resources")));
      lesser.add(scene.without(random.nextBoolean() ? "ResourceSlice" : "ResourceClaim").scan());
      for (CommandRun run : lesser) {
        List<String> verdicts = run.field("verdict");
        assertThat(
                IntStream.range(0, whole.size())
                    .filter(i -> verdicts.get(i).equals("illegal"))
                    .mapToObj(whole::get))
            .as("%s became %s", whole, run.verdicts())
            .isSubsetOf("illegal");
      }
    } finally {
      org.assertj.core.util.Files.delete(dir.toFile());
    }
  }

  private static Scene scene(Path dir, Random random) {
    var scene = new Scene(dir);
    if (random.nextBoolean()) {
      scene.minorsMatchIndexes();
    }
    String device = pick(random, List.of("gpu-0", "gpu-1"));
    scene
        .object(
            "{kind: ResourceClaim, metadata: {namespace: ml, name: c}, status: {allocation:"
                + " {devices: {results: [{request: r, driver: gpu.nvidia.com, pool: p, device: "
                + device
                + "}]}}}}")
        .object(
            "{kind: ResourceSlice, spec: {driver: gpu.nvidia.com, pool: {name: p}, devices: [{name:"
                + " gpu-0, attributes: {uuid: {string: $GPU0}}}, {name: gpu-1, attributes: {uuid:"
                + " {string: $GPU1}}}]}}")
        .pod(
            "holder",
            "{metadata: {namespace: kai-resource-reservation, labels: {runai-gpu-group: g}}, spec:"
                + " {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}")
        .assign("kai-resource-reservation/holder", "main", "nvidia.com/gpu", pick(random, IDS));
    for (String pod : List.of("a", "b")) {
      List<String> containers = new ArrayList<>();
      for (String name : List.of("main", "side")) {
        String resource = pick(random, RESOURCES);
        boolean claims = random.nextInt(4) == 0;
        containers.add(
            "{name: %s, securityContext: {privileged: %s}, resources: {limits: {%s: %d}, claims: [%s]}}"
                .formatted(
                    name,
                    random.nextBoolean(),
                    resource,
                    random.nextInt(3),
                    claims ? "{name: gpu}" : ""));
        scene
            .assign(pod, name, resource, pick(random, IDS))
            .process(0, cgroup(pod, name))
            .process(1, cgroup(pod, name));
        if (claims) {
          scene.kubelet(
              pod,
              name,
              "dynamicResources: [{claimResources: [{driverName: gpu.nvidia.com, poolName: p,"
                  + " deviceName: "
                  + device
                  + "}]}]");
        }
      }
      scene.pod(
          pod,
          "{metadata: {labels: {runai-gpu-group: g}, annotations: {%s}}, spec: {resourceClaims: [{name: gpu, resourceClaimName: c}], containers: %s}}"
              .formatted(pick(random, ANNOTATIONS), containers));
    }
    return scene;
  }

  private static String pick(Random random, List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
