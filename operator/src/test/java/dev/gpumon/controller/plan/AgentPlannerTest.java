package dev.gpumon.controller.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.InstallMode;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.support.Kube;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AgentPlannerTest {
  @Test
  void theAgentLooksWhereTheClusterPolicyPutsTheDriverAndTheKubelet() {
    assertThat(
            Kube.SERIALIZATION.asJson(
                plan(new ClusterPolicy.Layout("/opt/driver", "/data/kubelet", false), null)
                    .objects()))
        .contains("--driver-root=/opt/driver", "/data/kubelet/pod-resources");
  }

  @Test
  void aRuntimeClassThatNriRemovesIsACondition() {
    var nri = new ClusterPolicy.Layout("", "", true);
    assertThat(plan(nri, "nvidia").findings())
        .extracting(Finding::reason)
        .containsExactly("RuntimeClassRemoved");
    assertThat(plan(nri, null).findings()).isEmpty();
  }

  private static Part plan(ClusterPolicy.Layout layout, String runtimeClass) {
    var policy =
        new ClusterPolicy(
            Kind.CLUSTER_POLICY, "p", "", "", "stack", true, null, null, -1, List.of(), "", layout);
    return AgentPlanner.plan(
        Settings.of(null),
        new Install(
            "gpumon",
            new Install.Image("image", null, List.of()),
            runtimeClass,
            null,
            true,
            Install.USUAL_KUBELET_ROOT,
            "",
            "",
            "",
            InstallMode.Manage,
            Install.PodExtras.NONE,
            true),
        new Cluster("", policy, Map.of(), List.of(), List.of(), Map.of(), Map.of(), Map.of()));
  }
}
