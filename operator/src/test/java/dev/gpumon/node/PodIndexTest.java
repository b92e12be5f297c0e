package dev.gpumon.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PodIndexTest {
  @Test
  void anInitContainersShareIsNotAddedToThePodsButASidecarsIs(@TempDir Path dir) {
    String asks = "resources: {limits: {aliyun.com/gpu-mem: 20}}";
    var scene =
        new Scene(dir)
            .pod(
                "a",
                "{metadata: {annotations: {ALIYUN_COM_GPU_MEM_IDX: '0', ALIYUN_COM_GPU_MEM_DEV:"
                    + " '80'}}, spec: {initContainers: [{name: first, "
                    + asks
                    + "}, {name: sidecar, restartPolicy: Always, "
                    + asks
                    + "}], containers: [{name: main, "
                    + asks
                    + "}]}}");
    var card =
        new Gpu(0, Scene.GPU0, 0, "", "nvidia", "A100", "1", 80L << 30, List.of(), Board.UNKNOWN);
    assertThat(
            new PodIndex(
                    SavedWorkloads.read((Path) scene.files().get("--pods"), null).current(),
                    List.of(card),
                    Set.of(),
                    Set.of())
                .allocations())
        .extracting(Allocation::container)
        .containsExactlyInAnyOrder("sidecar", "main");
  }
}
