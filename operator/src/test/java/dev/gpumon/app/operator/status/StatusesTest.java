package dev.gpumon.app.operator.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.observability.operator.RulesPlanner;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.reconcile.Step;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatusesTest {
  private final ManualClock clock = new ManualClock();
  private final ResultsBuilder results = new ResultsBuilder();
  private final SnapshotBuilder cluster =
      new SnapshotBuilder().reporting("n", SnapshotBuilder.cleanReport());

  @Test
  void aFailedPartTurnsOnlyItsOwnConditionsUnknown() {
    results.other = new Result.Failed<>("no watch");

    assertThat(conditions(status()))
        .containsExactly(
            "Ready True Applied", "ExporterConfigured True Fine", "Other Unknown NotKnown");
    assertThat(Statuses.find(status(), "Other").orElseThrow().getMessage())
        .isEqualTo("Not known: no watch.");
  }

  @Test
  void aFailedExporterPartAddsNoOptionalConditionAndLeavesReadyUnknown() {
    cluster.status(status());
    results.exporter = new Result.Failed<>("no watch");

    assertThat(conditions(status()))
        .containsExactly(
            "Ready Unknown Retrying",
            "Reconciling True Retrying",
            "ExporterConfigured Unknown NotKnown",
            "Other True Fine");
    assertThat(status().exporter().phase()).isEqualTo("Unknown");
  }

  @Test
  void aStartingOperatorKeepsWhatItsPredecessorWrote() {
    GpuMonitoringStatus before = status();
    cluster.status(before);
    clock.advanceSeconds(60);
    results.other = new Result.Starting<>();

    assertThat(results.status(Snapshot.starting(cluster.resource()), clock.instant()))
        .isEqualTo(before);
    assertThat(before.gpus()).isEqualTo(4);
  }

  @Test
  void figuresThatAreNoLongerKnownLeaveTheStatus() {
    cluster.status(status());

    GpuMonitoringStatus status =
        results.status(cluster.buildWithFailedReports("no watch"), clock.instant());

    assertThat(status)
        .extracting(
            GpuMonitoringStatus::nodes,
            GpuMonitoringStatus::gpus,
            GpuMonitoringStatus::illegalProcesses)
        .containsOnlyNulls();
  }

  @Test
  void aTransitionTimeChangesOnlyWithTheConditionsStatus() {
    cluster.status(status());
    clock.advanceSeconds(60);
    results.other = new Result.Failed<>("no watch");

    assertThat(status().conditions())
        .extracting(Condition::getLastTransitionTime)
        .containsExactly("2027-01-01T12:00:00Z", "2027-01-01T12:00:00Z", "2027-01-01T12:01:00Z");
  }

  @Test
  void anInvalidSpecComesBeforeAnyOtherStall() {
    results.exporter = ResultsBuilder.stalled("FieldConflict");
    assertThat(conditions(status()))
        .startsWith("Ready False FieldConflict", "Stalled True FieldConflict");

    results.install = new Result.Invalid<>("a typo");
    assertThat(conditions(status()))
        .startsWith("Ready False InvalidSpec", "Stalled True InvalidSpec");
  }

  @ParameterizedTest
  @CsvSource({"true, Stalled True WriteRefused", "false, Reconciling True Retrying"})
  void onlyAWriteThatIsRefusedStalls(boolean refused, String expected) {
    var step = new Step.Delete(new ConfigMap());
    results.install =
        ResultsBuilder.applied(
            Plan.of(List.of(), List.of()), new ApplyOutcome.Failure(step, "no", refused));

    assertThat(conditions(status()).get(1)).isEqualTo(expected);
  }

  @Test
  void anAlertIsActiveOnlyIfItsRulesWereWritten() {
    cluster.spec(
        "{alerts: {rules: [{name: TooHot, metric: GpuTemperature, operator: Above, threshold:"
            + " 83}]}}");
    Step rules =
        new Step.Ensure(
            new ConfigMapBuilder()
                .withNewMetadata()
                .addToLabels(Names.COMPONENT_LABEL, RulesPlanner.COMPONENT)
                .endMetadata()
                .build());
    Plan plan =
        Plan.of(
            List.of(List.of(rules)),
            List.of(new ConditionUpdate(RulesPlanner.SELECTED, true, "Selected", "")));

    results.install = ResultsBuilder.applied(plan);
    assertThat(status().alerts())
        .containsExactly(new GpuMonitoringStatus.Alert("TooHot", true, "Selected"));

    results.install = ResultsBuilder.applied(plan, new ApplyOutcome.Failure(rules, "no", true));
    assertThat(status().alerts())
        .containsExactly(new GpuMonitoringStatus.Alert("TooHot", false, "WriteFailed"));
  }

  private GpuMonitoringStatus status() {
    return results.status(cluster.build(), clock.instant());
  }

  private static List<String> conditions(GpuMonitoringStatus status) {
    return status.conditions().stream()
        .map(each -> each.getType() + " " + each.getStatus() + " " + each.getReason())
        .toList();
  }
}
