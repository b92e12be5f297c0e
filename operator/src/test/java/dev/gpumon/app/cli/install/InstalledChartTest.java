package dev.gpumon.app.cli.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.app.cli.install.ChartValues.PreventionMode;
import dev.gpumon.prevention.Prevention;
import dev.gpumon.testing.OnMockServer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How gpumon plan works out the installed values from the cluster's objects. */
class InstalledChartTest extends OnMockServer {
  private static final String ADMISSION = "/apis/admissionregistration.k8s.io/";
  private static final String BINDING =
      ADMISSION + "v1/validatingadmissionpolicybindings/" + Prevention.POLICY;

  @BeforeEach
  void serveTheOperator() {
    server
        .expect()
        .withPath("/apis/apps/v1/namespaces/gpumon/deployments/gpumon-operator")
        .andReturn(
            200,
            """
            {"spec": {"template": {"spec": {"containers": [{"image": "gpumon:mine", "args": []}]}}}}
            """)
        .always();
  }

  private InstalledChart read() {
    return InstalledChart.read(client, "gpumon").orElseThrow();
  }

  @Test
  void preventionModeComesFromTheActionsAndFromNoOtherField() {
    server
        .expect()
        .withPath(BINDING)
        .andReturn(
            200,
            """
            {"metadata": {"labels": {"next": "Deny"}}, "spec": {"validationActions": ["Warn", "Audit"]}}
            """)
        .always();
    assertThat(read().values().prevention())
        .isEqualTo(new ChartValues.Prevention(PreventionMode.Warn, false));
  }

  @Test
  void bindingThatMayNotBeReadCountsAsAbsent() {
    server.expect().withPath(BINDING).andReturn(403, "{}").always();
    server
        .expect()
        .withPath(ADMISSION + "v1beta1/mutatingadmissionpolicybindings/gpumon-inject-void")
        .andReturn(200, "{}")
        .always();
    assertThat(read().values().prevention())
        .isEqualTo(new ChartValues.Prevention(PreventionMode.Disabled, true));
  }

  @Test
  void runningImageIsKnownByItsWholeTag() {
    assertThat(read().runsImage("mine")).isTrue();
    assertThat(read().runsImage("ine")).isFalse();
  }
}
