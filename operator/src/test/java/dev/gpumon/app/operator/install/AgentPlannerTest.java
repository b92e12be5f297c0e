package dev.gpumon.app.operator.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
    assertThat(plan(nri, "nvidia").conditions())
        .extracting(ConditionUpdate::reason)
        .containsExactly("RuntimeClassRemoved");
    assertThat(plan(nri, null).conditions()).isEmpty();
  }

  private static DesiredObjects plan(ClusterPolicy.Layout layout, String runtimeClass) {
    var policy =
        new ClusterPolicy(
            ForeignKind.CLUSTER_POLICY,
            "p",
            "",
            "",
            "stack",
            true,
            null,
            null,
            -1,
            List.of(),
            "",
            layout);
    return AgentPlanner.plan(
        Settings.of(null),
        new ChartSettings(
            "gpumon",
            new ChartSettings.Image("image", null, List.of()),
            runtimeClass,
            null,
            true,
            ChartSettings.USUAL_KUBELET_ROOT,
            "",
            "",
            "",
            InstallMode.Manage,
            ChartSettings.PodExtras.NONE,
            true),
        new InstallState(
            "",
            policy,
            Map.of(),
            List.of(),
            List.of(),
            new InstallState.Foreign(Set.of(), Map.of(), List.of(), Map.of()),
            Map.of()));
  }
}
