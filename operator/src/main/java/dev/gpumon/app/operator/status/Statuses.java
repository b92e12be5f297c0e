package dev.gpumon.app.operator.status;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.health.operator.ClusterHealth;
import dev.gpumon.health.operator.NodePlan;
import dev.gpumon.observability.operator.RulesPlanner;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Step;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConditionBuilder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns what the parts came to into the resource's status. Pure. */
public final class Statuses {
  public static final String STALLED = "Stalled";
  private static final String READY = "Ready";
  private static final String RECONCILING = "Reconciling";

  private Statuses() {}

  public static GpuMonitoringStatus of(
      StoredGpuMonitoring resource, Results results, ChartSettings install, Instant now) {
    GpuMonitoringStatus before = resource.status();
    List<ConditionUpdate> findings = new ArrayList<>(readiness(resource, results));
    findings.addAll(
        conditions(
            results.exporter(),
            applied -> applied.plan().findings(),
            earlier(ExporterPlanner.CONDITIONS, before)));
    findings.addAll(
        conditions(
            results.install(),
            installed -> installed.applied().plan().findings(),
            earlier(InstallPlanner.CONDITIONS, before)));
    findings.addAll(conditions(results.fleet(), FleetConditions::of, FleetConditions.CONDITIONS));
    findings.addAll(
        conditions(
            results.cluster(),
            checks -> List.of(ClusterHealth.cluster(checks)),
            List.of(ClusterHealth.CLUSTER)));

    findings.addAll(
        conditions(
            results.actions(), NodePlan::findings, earlier(List.of(NodePlan.CONDITION), before)));
    results
        .followers()
        .forEach(
            each -> findings.addAll(conditions(each.result(), known -> known, each.conditions())));
    Optional<Fleet> fleet = results.fleet().known();
    Optional<GpuMonitoringStatus> standing =
        Optional.ofNullable(before).filter(old -> results.fleet() instanceof Result.Starting);
    return new GpuMonitoringStatus(
        resource.generation(),
        findings.stream()
            .map(finding -> condition(finding, before, resource.generation(), now))
            .toList(),
        exporter(results.exporter(), before),
        fleet
            .map(FleetConditions::counts)
            .or(() -> standing.map(GpuMonitoringStatus::nodes))
            .orElse(null),
        fleet.map(Fleet::gpus).or(() -> standing.map(GpuMonitoringStatus::gpus)).orElse(null),
        fleet
            .map(Fleet::illegalProcesses)
            .or(() -> standing.map(GpuMonitoringStatus::illegalProcesses))
            .orElse(null),
        fleet
            .map(FleetConditions::oldest)
            .or(() -> standing.map(GpuMonitoringStatus::findings))
            .orElse(null),
        alerts(results.install(), before, install.mode()),
        install.namespace(),
        Build.VERSION,
        install.mode().name());
  }

  public static Optional<Condition> find(@Nullable GpuMonitoringStatus status, String type) {
    return status == null || status.conditions() == null
        ? Optional.empty()
        : status.conditions().stream()
            .filter(condition -> type.equals(condition.getType()))
            .findFirst();
  }

  private static <T> List<ConditionUpdate> conditions(
      Result<T> result, Function<T, List<ConditionUpdate>> findings, List<String> otherwise) {
    return result
        .known()
        .map(findings)
        .orElseGet(() -> otherwise.stream().map(result::excuse).toList());
  }

  /** Of the conditions that a part may set, those that it had. */
  private static List<String> earlier(List<String> types, @Nullable GpuMonitoringStatus before) {
    return types.stream().filter(type -> find(before, type).isPresent()).toList();
  }

  private static GpuMonitoringStatus.@Nullable Exporter exporter(
      Result<Results.Applied> result, @Nullable GpuMonitoringStatus before) {
    if (result instanceof Result.Known<Results.Applied> known) {
      return known.value().plan().exporter();
    }
    Optional<GpuMonitoringStatus.Exporter> old =
        Optional.ofNullable(before).map(GpuMonitoringStatus::exporter);
    return new GpuMonitoringStatus.Exporter(
        old.map(GpuMonitoringStatus.Exporter::clusterPolicy).orElse(null),
        old.map(GpuMonitoringStatus.Exporter::namespace).orElse(null),
        null,
        null,
        null,
        null,
        null,
        "Unknown");
  }

  /** While nothing is written, the rules that run are still those that were listed before. */
  private static @Nullable List<GpuMonitoringStatus.Alert> alerts(
      Result<Results.Installed> result, @Nullable GpuMonitoringStatus before, InstallMode mode) {
    Results.Installed installed = result.known().orElse(null);
    if (mode == InstallMode.Observe) {
      return null;
    }
    if (installed == null || installed.applied().plan().steps().noneMatch(Statuses::writesRules)) {
      return before == null ? null : before.alerts();
    }
    ConditionUpdate selected =
        installed.applied().plan().findings().stream()
            .filter(finding -> finding.type().equals(RulesPlanner.SELECTED))
            .findFirst()
            .orElseThrow();
    boolean written =
        installed.applied().outcome().failures().stream()
            .noneMatch(failure -> writesRules(failure.step()));
    boolean enabled = installed.settings().alerts().enabled();
    List<GpuMonitoringStatus.Alert> alerts =
        installed.settings().alerts().rules().stream()
            .map(
                rule ->
                    new GpuMonitoringStatus.Alert(
                        rule.name(),
                        enabled && written && !Objects.equals(selected.holds(), false),
                        !written ? "WriteFailed" : enabled ? selected.reason() : "Disabled"))
            .toList();
    return alerts.isEmpty() ? null : alerts;
  }

  private static boolean writesRules(Step step) {
    return step instanceof Step.Ensure ensure
        && RulesPlanner.COMPONENT.equals(
            ensure.object().getMetadata().getLabels().get(Names.COMPONENT_LABEL));
  }

  /**
   * kstatus: Ready means that our writes were accepted, and Stalled and Reconciling never stand
   * together.
   */
  private static List<ConditionUpdate> readiness(StoredGpuMonitoring resource, Results results) {
    if (results.install() instanceof Result.Invalid<?> invalid) {
      return notReady(false, STALLED, "InvalidSpec", invalid.mistake());
    }
    Optional<ConditionUpdate> stall =
        results.applied().flatMap(each -> Stream.ofNullable(each.plan().stall())).findFirst();
    if (stall.isPresent()) {
      return notReady(false, STALLED, stall.get().reason(), stall.get().text());
    }
    Optional<ApplyOutcome.Failure> failure =
        results
            .applied()
            .flatMap(each -> each.outcome().failures().stream())
            .max(Comparator.comparing(ApplyOutcome.Failure::refused));
    if (failure.isPresent()) {
      return failure.get().refused()
          ? notReady(false, STALLED, "WriteRefused", failure.get().message())
          : notReady(false, RECONCILING, "Retrying", failure.get().message());
    }
    for (Result<?> part : List.of(results.install(), results.exporter())) {
      if (part.known().isEmpty()) {
        return notReady(null, RECONCILING, "Retrying", part.excuse(READY).message());
      }
    }
    return List.of(
        resource.suspended()
            ? new ConditionUpdate(
                READY, true, "Suspended", "spec.suspend is set: nothing is applied.")
            : new ConditionUpdate(READY, true, "Applied", "Everything is applied."));
  }

  private static List<ConditionUpdate> notReady(
      @Nullable Boolean ready, String type, String reason, String message) {
    return List.of(
        new ConditionUpdate(READY, ready, reason, message),
        new ConditionUpdate(type, true, reason, message));
  }

  private static Condition condition(
      ConditionUpdate finding, @Nullable GpuMonitoringStatus before, long generation, Instant now) {
    Optional<Condition> old = find(before, finding.type());
    if (finding.isStarting() && old.isPresent()) {
      return old.get();
    }
    String status = finding.holds() == null ? "Unknown" : finding.holds() ? "True" : "False";
    return new ConditionBuilder()
        .withType(finding.type())
        .withStatus(status)
        .withReason(finding.reason())
        .withMessage(Text.printable(finding.text(), 4000))
        .withObservedGeneration(generation)
        .withLastTransitionTime(
            old.filter(each -> status.equals(each.getStatus()))
                .map(Condition::getLastTransitionTime)
                .orElse(Kube.timestamp(now)))
        .build();
  }
}
