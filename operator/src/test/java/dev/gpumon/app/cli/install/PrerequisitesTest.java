package dev.gpumon.app.cli.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.app.cli.install.ChartValues.PreventionMode;
import dev.gpumon.testing.OnMockServer;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What gpumon plan finds in the way of an install. */
class PrerequisitesTest extends OnMockServer {
  @Test
  void onlyATaintThatNothingToleratesKeepsTheAgentAway() {
    server
        .expect()
        .withPath("/api/v1/nodes?limit=500")
        .andReturn(
            200,
            """
            {"items": [
              {"metadata": {"name": "plain"}},
              {"metadata": {"name": "tolerated"}, "spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}},
              {"metadata": {"name": "preferred"}, "spec": {"taints": [{"key": "a", "effect": "PreferNoSchedule"}]}},
              {"metadata": {"name": "cordoned"}, "spec": {"taints": [{"key": "node.kubernetes.io/unschedulable"}]}},
              {"metadata": {"name": "other"}, "spec": {"taints": [{"key": "gpu", "value": "x", "effect": "NoSchedule"}]}}]}
            """)
        .always();
    assertThat(
            Prerequisites.taintedNodes(
                client, List.of(new TolerationBuilder().withKey("gpu").build())))
        .containsExactly("other");
  }

  @Test
  void admissionApiThatIsNotServedIsNamed() {
    server
        .expect()
        .withPath("/apis/admissionregistration.k8s.io/v1")
        .andReturn(
            200,
            """
            {"kind": "APIResourceList", "resources": [{"name": "validatingadmissionpolicies"}]}
            """)
        .always();
    ChartValues values =
        InstalledChart.valuesOf(List.of(), new ChartValues.Prevention(PreventionMode.Deny, true));
    assertThat(Prerequisites.unmet(client, "gpumon", Map.of(), values))
        .singleElement()
        .asString()
        .startsWith("prevention.injectVoid needs");
  }
}
