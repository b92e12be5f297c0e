package dev.gpumon.app.operator.install;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.forwarding.operator.ForwarderPlanner;
import dev.gpumon.observability.operator.DashboardPlanner;
import dev.gpumon.observability.operator.MonitorPlanner;
import dev.gpumon.observability.operator.RulesPlanner;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.slurm.operator.SlurmPlanner;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The install part's plan: from a spec and what was seen, to the writes that are needed. Pure. */
public record InstallPlanner(ChartSettings install) {
  private interface FeaturePlanner {
    DesiredObjects plan(Settings settings, ChartSettings install, InstallState cluster);
  }

  /**
   * One thing that we install.
   *
   * @param component the label of its objects
   * @param conditions those that it may set, its main one first
   */
  private record Feature(String component, FeaturePlanner planner, List<String> conditions) {}

  private static final List<Feature> FEATURES =
      List.of(
          new Feature(Names.AGENT_COMPONENT, AgentPlanner::plan, List.of(AgentPlanner.CONDITION)),
          new Feature(
              ForwarderPlanner.COMPONENT,
              ForwarderPlanner::plan,
              List.of(ForwarderPlanner.CONDITION)),
          new Feature(SlurmPlanner.COMPONENT, SlurmPlanner::plan, List.of(SlurmPlanner.CONDITION)),
          new Feature(
              DashboardPlanner.COMPONENT,
              DashboardPlanner::plan,
              List.of(DashboardPlanner.CONDITION)),
          new Feature(
              MonitorPlanner.COMPONENT,
              MonitorPlanner::plan,
              List.of(MonitorPlanner.SELECTED, MonitorPlanner.SCRAPED)),
          new Feature(RulesPlanner.COMPONENT, RulesPlanner::plan, List.of(RulesPlanner.SELECTED)));

  /** Every condition that a plan may hold. */
  public static final List<String> CONDITIONS =
      FEATURES.stream().flatMap(feature -> feature.conditions().stream()).toList();

  /** {@code owner} is null when rendering, where the resource has no UID. */
  public Plan plan(Settings settings, InstallState cluster, @Nullable OwnerReference owner) {
    List<HasMetadata> wanted = new ArrayList<>();
    List<HasMetadata> frozen = new ArrayList<>();
    List<ConditionUpdate> findings = new ArrayList<>();
    for (Feature feature : FEATURES) {
      try {
        DesiredObjects part = feature.planner().plan(settings, install, cluster);
        wanted.addAll(part.objects());
        findings.addAll(part.findings());
      } catch (BadInputException | NotKnownException e) {
        // A feature that cannot be planned stops nothing else, nor what of it already runs.
        findings.addAll(excuse(feature, e));
        cluster.ours().stream()
            .filter(
                object ->
                    feature
                        .component()
                        .equals(object.getMetadata().getLabels().get(Names.COMPONENT_LABEL)))
            .forEach(frozen::add);
      }
    }
    if (owner != null) {
      wanted.forEach(object -> object.getMetadata().setOwnerReferences(List.of(owner)));
    }
    List<List<Step>> sequences = new ArrayList<>();
    wanted.forEach(object -> sequences.add(List.of(new Step.Ensure(object))));
    sequences.addAll(
        pruneExcept(Stream.concat(wanted.stream(), frozen.stream()).toList(), cluster));
    return Plan.of(settings.suspend() ? List.of() : sequences, findings);
  }

  private static List<ConditionUpdate> excuse(Feature feature, RuntimeException failure) {

    String cause = String.valueOf(failure.getMessage());
    return failure instanceof BadInputException
        ? List.of(
            new ConditionUpdate(
                feature.conditions().get(0),
                false,
                "Misconfigured",
                cause,
                "What runs of it is left as it is."))
        : feature.conditions().stream()
            .map(type -> ConditionUpdate.unknown(type, "NotKnown", cause))
            .toList();
  }

  /** One pass of a deletion. It needs no spec, so a broken or suspended one cannot hold it up. */
  public Plan teardown(InstallState cluster) {
    return Plan.of(pruneExcept(List.of(), cluster), List.of());
  }

  /** Our label is not enough, since someone's copy of an object keeps it. */
  private static List<List<Step>> pruneExcept(List<HasMetadata> wanted, InstallState cluster) {
    Set<String> keep = wanted.stream().map(InstallState::describe).collect(toSet());
    return cluster.ours().stream()
        .filter(object -> object.getMetadata().getName().startsWith("gpumon-"))
        .filter(
            object ->
                object.getMetadata().getOwnerReferences().stream()
                    .anyMatch(owner -> owner.getKind().equals("GpuMonitoring")))
        .filter(
            object ->
                !keep.contains(InstallState.describe(object))
                    && object.getMetadata().getDeletionTimestamp() == null)
        .map(object -> List.<Step>of(new Step.Delete(object)))
        .toList();
  }
}
