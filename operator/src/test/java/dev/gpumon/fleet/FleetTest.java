package dev.gpumon.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.testing.Scene;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FleetTest {
  private static final List<NodeFacts> NODES =
      List.of(
          node("labelled", "nvidia.com/gpu.present: 'true', pool: a", ""),
          node("unlabelled", "", "nvidia.com/gpu: 8"),
          node("emptied", "", "nvidia.com/gpu: 0"),
          node("network", "", "nvidia.com/hostdev: 2"));

  @Test
  void aNodeThatOffersGpusIsABlindSpotThoughNoLabelMarksIt() {
    Fleet fleet = Fleet.of(NODES, GpuNodes.DEFAULT, Set.of(), Map.of());
    assertThat(fleet.blindSpots())
        .satisfiesExactly(
            gap -> assertThat(gap).startsWith("labelled (no Ready agent"),
            gap -> assertThat(gap).startsWith("unlabelled (it offers GPUs"));
    assertThat(fleet.caveat()).isEmpty();
  }

  @Test
  void theGpuNodesThatASelectorLeavesOutAreCounted() {
    Fleet fleet = Fleet.of(NODES, GpuNodes.of(Map.of("pool", "a"), null, null), Set.of(), Map.of());
    assertThat(fleet.nodes()).extracting(Fleet.Member::name).containsExactly("labelled");
    assertThat(fleet.caveat()).contains("spec.agent.nodeSelector").endsWith(": 1.");
  }

  @ParameterizedTest
  @CsvSource({
    "volcano.sh/vgpu-number, 1",
    "aliyun.com/gpu-mem, 1",
    "amd.com/cpx_nps4, 1",
    "nvidia.com/pgpu, 1",
    "example.com/card, 1",
    "example.com/nic, 0"
  })
  void everyResourceThatGrantsAGpuMarksItsNode(String resource, int blind) {
    Fleet fleet =
        Fleet.of(
            List.of(node("n", "", resource + ": 4")),
            GpuNodes.of(null, null, List.of("example.com/card")),
            Set.of(),
            Map.of());

    assertThat(fleet.blindSpots()).hasSize(blind);
  }

  private static NodeFacts node(String name, String labels, String capacity) {
    return NodeFacts.of(
        ApiJson.bind(
            Scene.yaml(
                "metadata: {name: %s, labels: {%s}}\nstatus: {capacity: {%s}}"
                    .formatted(name, labels, capacity)),
            NodeJson.class));
  }

  @Test
  void aNodeMustMeetTheSelectorAndOneOfTheTerms() {
    GpuNodes wanted =
        Settings.of(
                Kube.SERIALIZATION.unmarshal(
                    """
                    agent:
                      nodeSelector: {site: a}
                      nodeSelectorTerms:
                        - matchLabels: {pool: train}
                        - matchExpressions: [{key: card, operator: Exists}, {key: card, operator: NotIn, values: [none]}]
                    """,
                    GpuMonitoringSpec.class))
            .nodes();
    assertThat(wanted)
        .accepts(Map.of("site", "a", "pool", "train"), Map.of("site", "a", "card", "h100"))
        .rejects(
            Map.of("pool", "train"),
            Map.of("site", "a", "card", "none"),
            Map.of("site", "a", "nvidia.com/gpu.present", "true"));
  }
}
