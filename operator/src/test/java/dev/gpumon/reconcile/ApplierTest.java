package dev.gpumon.reconcile;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.testing.OnMockServer;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Faults that a real API server will not give on demand. */
class ApplierTest extends OnMockServer {

  @ParameterizedTest
  @CsvSource({"403, true", "500, false"})
  void thePolicyIsNeverPointedAtAConfigMapThatCouldNotBeWritten(int code, boolean refused) {
    ExporterState state =
        ExporterState.fresh(InstallState.fresh("stack", "4.5.3-4.8.2", List.of()));
    List<Step> exporter =
        ExporterPlanner.plan(ExporterSettings.of(null), false, state, "gpumon").sequences().get(0);
    ConfigMap map = (ConfigMap) ((Step.Ensure) exporter.get(0)).object();
    server
        .expect()
        .patch()
        .withPath(
            "/api/v1/namespaces/stack/configmaps/"
                + map.getMetadata().getName()
                + "?fieldManager=gpumon-operator&force=true")
        .andReturn(code, "no")
        .always();

    ApplyOutcome outcome =
        new Applier(client).apply(Plan.of(List.of(exporter), List.of()), state.live());

    assertThat(exporter).hasAtLeastOneElementOfType(Step.SetConfig.class);
    assertThat(outcome.failures())
        .singleElement()
        .extracting(ApplyOutcome.Failure::refused)
        .isEqualTo(refused);
    assertThat(server.getRequestCount()).isEqualTo(1);
  }
}
